"""What `tidegate demo` tells. A chapter is a function of the sandbox and the narrator, listed in `telling.CHAPTERS`."""
