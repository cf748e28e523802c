"""Wakeful as an MCP server, through which another assistant's model hands work to the team."""
