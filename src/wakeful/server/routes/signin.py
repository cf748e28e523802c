"""The routes by which a browser gets the token."""

from msgspec import Struct

from wakeful.schema.views import SignInCode
from wakeful.server.inputs import SignInBody
from wakeful.server.problems import Unauthorized
from wakeful.server.routing import Routes
from wakeful.server.signin import SignIn

routes = Routes()


class Token(Struct):
    token: str


@routes.add("POST", "/signin", Unauthorized)
async def sign_in(codes: SignIn, token: str, body: SignInBody) -> Token:
    """Trade a sign-in code for the token."""
    if not codes.redeem(body.code):
        raise Unauthorized("This sign-in link has been used, or has expired. `wakeful console` makes a new one.")
    return Token(token)


@routes.add("POST", "/signin/codes")
async def create_signin_code(codes: SignIn) -> SignInCode:
    """Make a sign-in code, which works once."""
    return codes.issue()
