"""The process of a turn. Its records must come from a module that is not the main one."""

from leofuzz._joint.turn import serve
from leofuzz._program.child import serve_parent

if __name__ == "__main__":
    serve_parent(serve)
