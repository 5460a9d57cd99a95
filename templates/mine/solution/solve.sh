#!/bin/bash
# Puts the fixed files in place. fix.patch shows the same change, for reading.
set -eu
here=$(dirname "$0")
xargs -0 rm -f -- <"$here/removed"
tar -xzmof "$here/files.tar.gz"
