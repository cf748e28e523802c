"""The routes of upkeep."""

from wakeful.server.routing import Routes

routes = Routes()
