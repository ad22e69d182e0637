"""Running saved programs in Paddle and ONNX Runtime, in a child process, since they may crash."""
