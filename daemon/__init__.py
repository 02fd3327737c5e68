"""All that touches the world: the worker, the trainer, files, the web, commands and the simulator."""
