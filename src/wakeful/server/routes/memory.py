"""The routes of memory."""

from wakeful.server.routing import Routes

routes = Routes()
