"""The routes of daemons."""

from wakeful.server.routing import Routes

routes = Routes()
