"""Lists the imports of a Python source file."""

import ast


def list_imports(source: bytes) -> set[str]:
    """Return the top-level names of the absolute imports, including those inside functions."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # such a file cannot be imported, so it cannot import anything
        return set()
    modules: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}
