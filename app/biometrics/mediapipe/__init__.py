"""Google MediaPipe's detection and landmark networks, run without its framework."""
