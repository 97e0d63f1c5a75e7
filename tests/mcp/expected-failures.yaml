# Each is an optional extension of the protocol; every scenario of the specification itself passes.
client:
  # Grants with no user. Unattended runs give a token in an `Authorization` header instead.
  - auth/client-credentials-basic
  - auth/client-credentials-jwt
  - auth/wif-jwt-bearer
  # Needs a token from the organisation's identity provider, which we have no sign-in for.
  - auth/enterprise-managed-authorization
  # rmcp sends only bearer tokens, and cannot bind them to a key.
  - auth/dpop
  - auth/dpop-nonce
