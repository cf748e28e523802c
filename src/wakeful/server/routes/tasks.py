"""The routes of tasks."""

from wakeful.server.routing import Routes

routes = Routes()
