"""`python -m noisecog`."""

from noisecog.cli.app import main

main()
