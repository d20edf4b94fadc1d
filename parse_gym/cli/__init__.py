"""The command line: its entry point, and what subcommands share."""
