"""What endpoints note in a request's scope, for its count, its line in the log and later checks."""

# The name of its token.
CALLER = "corehours.caller"
# The token, how it was sent, and when it was last found to be valid.
TOKEN, HEADER, CHECKED_AT = "corehours.token", "corehours.header", "corehours.checked_at"
# How its answer was found.
CACHE = "corehours.cache"
