"""SORT and SORT_RO, over lists, sets and sorted sets, with weights in strings and hashes."""

from differential.grammar import commands

COMMANDS = commands("""
    8x (RPUSH sortable digit...|SADD sortable digit...|ZADD sortable (score digit)...)
    (RPUSH|SADD) sortable (element|elements)
    2x DEL sortable
    3x SET ('w_1'|'w_2'|'w_3'|'w_4') (digit|digit|digit|value)
    2x HSET ('h_1'|'h_2'|'h_3') 'f' digit
    4x (SORT|SORT_RO) sortable [LIMIT signed signed] [ASC|DESC] [ALPHA]
    10x SORT sortable [BY ('w_*'|'h_*->f'|'none_*'|'nosort')] [LIMIT signed signed] \
        [(GET ('#'|'w_*'|'h_*->f'|'h_*->'|'h_*'|'w_1'))...] [ASC|DESC] [ALPHA] [STORE list]
    2x SORT_RO sortable [BY ('w_*'|'nosort')] [GET ('#'|'w_*')] [DESC] [STORE list]
    DEL 'v'; RPUSH 'v' 3 1 2 4; MSET 'v_1' 'pear' 'v_2' 10 'v_3' 9; \
        SORT 'v' BY 'v_*' ALPHA [DESC] [GET 'v_*'] [STORE 'v']
    LRANGE list 0 -1
""")
