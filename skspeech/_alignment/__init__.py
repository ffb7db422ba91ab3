"""Frame targets: the Gaussian mixture model, flat start and alignment."""
