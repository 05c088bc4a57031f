// The whole library as one translation unit. It is the only one that reads all of sbe-tool's headers, and the
// compiler can inline across its parts.

#include "zedline/detail/batch.cpp"
#include "zedline/detail/bounds.cpp"
#include "zedline/detail/client.cpp"
#include "zedline/detail/connection.cpp"
#include "zedline/detail/listener.cpp"
#include "zedline/detail/polling_client.cpp"
#include "zedline/detail/replies.cpp"
#include "zedline/detail/requests.cpp"
#include "zedline/detail/ring.cpp"
#include "zedline/detail/router.cpp"
#include "zedline/detail/shards.cpp"
#include "zedline/detail/socket.cpp"
#include "zedline/detail/values.cpp"
