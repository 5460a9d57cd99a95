#!/bin/bash
# The reference solution. `ahe tasks check` runs it to show that the task can be passed.
sort -u names.txt > sorted.txt
