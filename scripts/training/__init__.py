"""The programs that make the weights in app/biometrics/weights. See docs/training.md."""
