#!/bin/sh
# Notes what an agent would see, then does what the test wrote.
printf '%s\n' "$@" >"$HOME/arguments"
env >"$HOME/env"
ls -A >"$HOME/files"
cat >"$HOME/input"
. "$HOME/script"
