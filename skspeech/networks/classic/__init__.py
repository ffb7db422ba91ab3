"""Networks from the early literature on speech, built on the engine from outside."""
