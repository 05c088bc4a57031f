// Pipelines some scores into a leaderboard and reads its top three.
//
//   zedline codegen --lang cpp --out codecs
//   c++ -std=c++17 -isystem codecs leaderboard.cpp -o leaderboard && ./leaderboard [HOST PORT]

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "zedline_sbe/EntriesReply.h"
#include "zedline_sbe/ErrorReply.h"
#include "zedline_sbe/Hello.h"
#include "zedline_sbe/HelloReply.h"
#include "zedline_sbe/IntegerReply.h"
#include "zedline_sbe/Zadd.h"
#include "zedline_sbe/ZrangeByRank.h"

namespace sbe = zedline_sbe;
using namespace std::literals;

class Connection {
public:
    Connection(const char* host, const char* port) {
        addrinfo hints{}, *found = nullptr;
        hints.ai_socktype = SOCK_STREAM;
        if (int error = getaddrinfo(host, port, &hints, &found)) throw std::runtime_error(gai_strerror(error));
        std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
        socket_ = check(socket(address->ai_family, SOCK_STREAM, 0));
        check(connect(socket_, address->ai_addr, address->ai_addrlen));
        int on = 1;
        check(setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() { close(socket_); }

    // Queues a request that `fill` writes, groups and byte strings in the schema's order.
    template <class Request, class Fill>
    void send(Fill fill) {
        char frame[1024];  // The encoder throws if a request needs more.
        Request request;
        fill(request.wrapAndApplyHeader(frame, sizeof(Framing), sizeof frame).correlationId(++last_id_));
        Framing framing{htonl(request.sbePosition()), htons(little_endian_sbe)};
        std::memcpy(frame, &framing, sizeof framing);
        output_.append(frame, request.sbePosition());
    }

    // Sends what is queued, and returns the next reply, which is valid until the one after it.
    template <class Reply>
    Reply receive() {
        while (!output_.empty()) output_.erase(0, check(write(socket_, output_.data(), output_.size())));
        Framing framing;
        std::memcpy(&framing, read_exactly(sizeof framing), sizeof framing);
        if (ntohs(framing.encoding) != little_endian_sbe) throw std::runtime_error("not an SBE frame");
        read_exactly(ntohl(framing.length) - sizeof framing);
        sbe::MessageHeader header(input_.data(), input_.size());
        if (header.templateId() == sbe::ErrorReply::sbeTemplateId()) {
            throw std::runtime_error(decode<sbe::ErrorReply>(header).getTextAsString());
        }
        if (header.templateId() != Reply::sbeTemplateId()) throw std::runtime_error("unexpected reply");
        return decode<Reply>(header);
    }

private:
    struct [[gnu::packed]] Framing {
        std::uint32_t length;
        std::uint16_t encoding;
    };
    static constexpr std::uint16_t little_endian_sbe = 0xEB50;

    static ssize_t check(ssize_t result) {
        if (result < 0) throw std::system_error(errno, std::generic_category());
        return result;
    }

    const char* read_exactly(std::size_t size) {
        input_.resize(size);
        for (std::size_t filled = 0; filled < size;) {
            ssize_t received = check(read(socket_, input_.data() + filled, size - filled));
            if (received == 0) throw std::runtime_error("the server closed the connection");
            filled += received;
        }
        return input_.data();
    }

    template <class Reply>
    Reply decode(const sbe::MessageHeader& header) {
        return Reply(input_.data(), header.encodedLength(), input_.size(), header.blockLength(), header.version());
    }

    int socket_ = -1;
    std::uint64_t last_id_ = 0;
    std::string input_, output_;
};

int main(int argc, char** argv) try {
    const auto key = "example:cpp"sv;
    const std::map<std::string, double> scores{{"ada", 310}, {"brian", 120}, {"grace", 450.5}, {"linus", 275}};

    Connection server(argc == 3 ? argv[1] : "127.0.0.1", argc == 3 ? argv[2] : "7379");
    server.send<sbe::Hello>([](auto& hello) { hello.putUser(""sv).putPassword(""sv).putClientName(""sv); });
    server.receive<sbe::HelloReply>();

    for (const auto& entry : scores) {
        server.send<sbe::Zadd>([&](auto& add) {
            add.condition(sbe::Condition::Always).countChanged(sbe::Flag::No);
            add.entriesCount(1).next().score(entry.second).putMember(entry.first);
            add.putKey(key);
        });
    }
    for (std::size_t i = 0; i < scores.size(); i++) server.receive<sbe::IntegerReply>();

    server.send<sbe::ZrangeByRank>([&](auto& range) {
        range.start(0).stop(2).order(sbe::Order::Descending).withScores(sbe::Flag::Yes).putKey(key);
    });
    server.receive<sbe::EntriesReply>().entries().forEach([](auto& entry) {
        double score = entry.score();
        std::printf("%s %.1f\n", entry.getMemberAsString().c_str(), score);
    });
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
