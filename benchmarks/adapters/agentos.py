"""Agno's server, with one agent. Usage: python -m benchmarks.adapters.agentos MODEL_URL PORT"""

import sys

from agno.os import AgentOS

from benchmarks.adapters.agno import definer

if __name__ == "__main__":
    server = AgentOS(agents=[definer(sys.argv[1])(id="assistant")], telemetry=False)
    server.serve(server.get_app(), host="127.0.0.1", port=int(sys.argv[2]))
