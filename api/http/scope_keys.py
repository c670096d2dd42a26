"""What endpoints note in a request's scope, for its count, its line in the log and later checks."""

# The name of its token.
CALLER = "corehours.caller"
# The token, and when it was last found to be valid.
TOKEN, CHECKED_AT = "corehours.token", "corehours.checked_at"
# How its answer was found.
CACHE = "corehours.cache"
