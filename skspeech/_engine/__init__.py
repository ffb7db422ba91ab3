"""The network engine: layers, losses, AdamW and one training loop."""
