"""The differential tester: random command sequences must get the same replies as from Redis.

`families` declares commands in the language of `grammar`, with arguments from `vocabulary`.
`session` plays a sequence on both servers, leaving out what `limits` forbids. `rules` and
`dialogues` hold every allowance for what Redis leaves open. `search` finds and shrinks
differences, and `report` prints them.
"""
