"""Pipelines some scores into a leaderboard and reads its top three.

zedline codegen --lang python --out client && pip install ./client
python leaderboard.py [sbe://HOST:PORT]
"""

import sys

from zedline import Client, Order

SCORES = {"ada": 310, "brian": 120, "grace": 450.5, "linus": 275}

with Client(*sys.argv[1:]) as client:
    with client.pipeline() as pipeline:
        for player, score in SCORES.items():
            pipeline.zadd("example:python", {player: score})

    for member, score in client.zrange_by_rank(
        "example:python", 0, 2, order=Order.DESCENDING, with_scores=True
    ):
        print(f"{member.decode()} {score:.1f}")
