"""The network engine: layers, losses, AdamW and one training loop, in float32 on BLAS."""
