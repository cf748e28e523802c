"""The routes by which a browser gets the token."""

from msgspec import Struct

from wakeful.errors import Unauthorized
from wakeful.schema.views import SignInCode
from wakeful.server.inputs import SignInBody
from wakeful.server.routing import Routes
from wakeful.server.signin import SignIn

routes = Routes()


class SignedIn(Struct):
    token: str


@routes.add("POST", "/signin", Unauthorized)
async def sign_in(codes: SignIn, token: str, body: SignInBody) -> SignedIn:
    """Trade a sign-in code for the token that made it."""
    secret = codes.secret_of(body.code) or token
    if not codes.redeem(body.code):
        raise Unauthorized("This sign-in link has been used, or has expired. `wakeful console` makes a new one.")
    return SignedIn(secret)


@routes.add("POST", "/signin/codes")
async def create_signin_code(codes: SignIn, secret: str) -> SignInCode:
    """Make a sign-in code, which works once."""
    return codes.issue(secret)
