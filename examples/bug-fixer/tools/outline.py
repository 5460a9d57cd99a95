"""Lists the definitions in a source file."""

import ast
import re
import sys

DEFINITION = re.compile(
    r"\s*(?:(?:export|default|async|abstract|pub(?:\(\w+\))?)\s+)*"
    r"(?:(?:class|def|enum|fn|func|function\*?|impl|interface|module|struct|trait|type)\s"
    r"|const \w+ = (?:async )?\()"
)


def outline(path):
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            source = file.read()
    except OSError as error:
        sys.exit(f"Cannot read {path}: {error.strerror}.")
    lines = source.split("\n")
    numbers = python_definitions(source) if path.endswith(".py") else None
    if numbers is None:
        numbers = [number for number, line in enumerate(lines, 1) if DEFINITION.match(line)]
    return "\n".join(f"{number}: {lines[number - 1][:160]}" for number in numbers) or "No definitions found."


def python_definitions(source):
    """None for a file that does not parse, as one with a bug may not."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return None
    kinds = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    return sorted(node.lineno for node in ast.walk(tree) if isinstance(node, kinds))
