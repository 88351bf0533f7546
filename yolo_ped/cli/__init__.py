"""The yolo-ped command: one module for each subcommand."""
