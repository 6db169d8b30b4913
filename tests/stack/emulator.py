"""Runs MiniStack with Nagle's algorithm off.

Its Runtime API writes an event's headers and body apart, so each invocation would wait 40 ms for a delayed ACK.
"""

from socketserver import StreamRequestHandler

from ministack.app import main

StreamRequestHandler.disable_nagle_algorithm = True
main()
