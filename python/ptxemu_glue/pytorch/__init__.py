"""PyTorch's wheels hold no PTX. So each of its CUDA operators is a library operation, served by its CPU kernel."""
