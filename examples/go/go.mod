module leaderboard

go 1.21

require zedline_sbe v0.0.0

replace zedline_sbe => ./codecs/zedline_sbe
