"""EmbeddingGemma 2: one front end over a torch runtime and an int8 ONNX runtime."""
