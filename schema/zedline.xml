<?xml version="1.0" encoding="UTF-8"?>
<!--
    Zedline's binary protocol. docs/protocol.md covers framing, the handshake and how this file may change.

    A request's semanticType names the Redis command that it counts as; a reply's is "reply".
    A group's semanticType names the record that one of its entries makes up.
    Members are shown to people, and to RESP clients, in the order of their ids.

    A double cannot hold every 64-bit integer, so a score field has a twin: an int64 field whose semanticType is "Twin".
    For example, scoreInteger is the twin of score. The twin applies if the double is NaN or is the nearest double to
    it. To send an integer, put it in the twin, and NaN in the double. To send a double, leave the twin null.
    A reply that needs no twins has the header and the block lengths of version 1.

    Processing instructions tell generators what SBE cannot. A group's member is named group.member.

    replies A B                 The messages that may answer, besides ErrorReply and RedirectReply.
    replies C when field=value  Those that answer instead if a field has that value of its enum, or is null.
    keys a b                    The members that are keys, a destination first.
    channels a b                The members that are channels of publish and subscribe.
    stores a b                  The members that may become data, and so have the limit of a value.
    defaults a=1 b=             What a client sends unless told otherwise; nothing means empty. Without this,
                                an optional field is null and an enum has its first value.
    required a                  An enum that has no default.
    selectors a                 A field that chooses what the request does, and so comes before its lists.
    internal                    Generated clients leave the request out.
    repeatable                  The request changes nothing, so a client may send it again if its connection breaks.
    stateful                    The request changes the state of its connection, which a client that reconnects must restore.
    push name a b               A message that the server sends without a request. In RESP3 it is a push of that name and those members.
    divides a b                 Each entry of the group b owns an equal share of the group a, in order.
    counts a b.n                Each entry of the group b owns the next n entries of the group a.
-->
<sbe:messageSchema xmlns:sbe="http://fixprotocol.io/2016/sbe" package="zedline_sbe" id="23116" version="2"
                   byteOrder="littleEndian" description="Requests to a Zedline server, and its replies.">
    <types>
        <composite name="messageHeader" description="Follows the six framing bytes of every message.">
            <type name="blockLength" primitiveType="uint16" description="Size of the fixed fields."/>
            <type name="templateId" primitiveType="uint16" description="Which message this is."/>
            <type name="schemaId" primitiveType="uint16" description="The id of this schema."/>
            <type name="version" primitiveType="uint16" description="The schema version of the sender."/>
        </composite>
        <composite name="groupSizeEncoding" description="Precedes the entries of a group.">
            <type name="blockLength" primitiveType="uint16" description="Size of each entry's fixed fields."/>
            <type name="numInGroup" primitiveType="uint32" maxValue="2147483647" description="Number of entries."/>
        </composite>
        <composite name="varBytes" description="Any bytes; never interpreted as text.">
            <type name="length" primitiveType="uint32" maxValue="2147483647" description="Number of bytes."/>
            <type name="varData" primitiveType="uint8" length="0" description="The bytes."/>
        </composite>
        <type name="Score" primitiveType="double" description="Any double; -0 is read as 0. It is NaN only if its twin field holds the score as an integer."/>
        <enum name="Flag" encodingType="uint8" description="A boolean.">
            <validValue name="No" description="False.">0</validValue>
            <validValue name="Yes" description="True.">1</validValue>
        </enum>
        <enum name="Order" encodingType="uint8" description="A direction through a sorted set.">
            <validValue name="Ascending" description="Lowest score first, ties by member bytes.">0</validValue>
            <validValue name="Descending" description="Highest score first: the exact reverse of Ascending.">1</validValue>
        </enum>
        <enum name="End" encodingType="uint8" description="One end of a sorted set.">
            <validValue name="Lowest" description="The lowest scores.">0</validValue>
            <validValue name="Highest" description="The highest scores.">1</validValue>
        </enum>
        <enum name="Condition" encodingType="uint8" description="When a score or an expiry is replaced. No expiry counts as an infinite one.">
            <validValue name="Always" description="Unconditionally.">0</validValue>
            <validValue name="IfAbsent" description="Only if there is none yet (NX).">1</validValue>
            <validValue name="IfPresent" description="Only if there is one (XX).">2</validValue>
            <validValue name="IfGreater" description="Only if the new one is greater (GT). New members are still added.">3</validValue>
            <validValue name="IfLess" description="Only if the new one is less (LT). New members are still added.">4</validValue>
            <validValue name="IfPresentAndGreater" description="Only if there is one, and the new one is greater (XX GT).">5</validValue>
            <validValue name="IfPresentAndLess" description="Only if there is one, and the new one is less (XX LT).">6</validValue>
        </enum>
        <!-- With a sinceVersion, decoders would hide this type's fields in a frame that has version 1's layout. -->
        <enum name="SetKind" encodingType="uint8" description="What the scores of a sorted set are, and how it orders ties.">
            <validValue name="Ordinary" description="Doubles, with ties in the order of the members' bytes.">0</validValue>
            <validValue name="FifoAscending" description="Doubles, with ties in arrival order: an ascending read gives the oldest first.">1</validValue>
            <validValue name="FifoDescending" description="Doubles, with ties in arrival order: a descending read gives the oldest first.">2</validValue>
            <validValue name="Int64" description="Signed 64-bit integers, with ties in the order of the members' bytes.">3</validValue>
            <validValue name="Int64FifoAscending" description="Integers, with ties in arrival order: an ascending read gives the oldest first.">4</validValue>
            <validValue name="Int64FifoDescending" description="Integers, with ties in arrival order: a descending read gives the oldest first.">5</validValue>
        </enum>
        <enum name="LexKind" encodingType="uint8" description="How a bound on member bytes is read.">
            <validValue name="Inclusive" description="The given bytes are in the range.">0</validValue>
            <validValue name="Exclusive" description="The given bytes are not in the range.">1</validValue>
            <validValue name="Lowest" description="Below every member; the bytes are ignored.">2</validValue>
            <validValue name="Highest" description="Above every member; the bytes are ignored.">3</validValue>
        </enum>
        <enum name="Operation" encodingType="uint8" description="How sorted sets are combined.">
            <validValue name="Union" description="Members of any source.">0</validValue>
            <validValue name="Intersection" description="Members of every source.">1</validValue>
            <validValue name="Difference" description="Members of the first source alone, with their scores; weights and aggregate are ignored.">2</validValue>
        </enum>
        <enum name="Aggregate" encodingType="uint8" description="How a member's weighted scores become one. A NaN becomes 0.">
            <validValue name="Sum" description="Their sum.">0</validValue>
            <validValue name="Min" description="The least.">1</validValue>
            <validValue name="Max" description="The greatest.">2</validValue>
            <validValue name="Count" description="The sum of the weights of the sources that hold it.">3</validValue>
        </enum>
        <enum name="TimeKind" encodingType="uint8" description="The unit and origin of a time.">
            <validValue name="InMilliseconds" description="Milliseconds from now.">0</validValue>
            <validValue name="InSeconds" description="Seconds from now.">1</validValue>
            <validValue name="AtMilliseconds" description="Unix time in milliseconds.">2</validValue>
            <validValue name="AtSeconds" description="Unix time in seconds.">3</validValue>
        </enum>
        <enum name="SetCondition" encodingType="uint8" description="When a string is stored.">
            <validValue name="Always" description="Unconditionally.">0</validValue>
            <validValue name="IfAbsent" description="Only if the key is missing (NX).">1</validValue>
            <validValue name="IfPresent" description="Only if the key exists (XX).">2</validValue>
            <validValue name="IfEqual" description="Only if it holds the expected bytes (IFEQ).">3</validValue>
            <validValue name="IfNotEqual" description="Unless it holds the expected bytes (IFNE).">4</validValue>
            <validValue name="IfDigestEqual" description="Only if its XXH3 hash is the expected 16 hex digits (IFDEQ).">5</validValue>
            <validValue name="IfDigestNotEqual" description="Unless its XXH3 hash is the expected 16 hex digits (IFDNE).">6</validValue>
        </enum>
        <enum name="SetAnswer" encodingType="uint8" description="What storing a string replies.">
            <validValue name="Status" description="OkReply, or NullReply if the condition failed.">0</validValue>
            <validValue name="Previous" description="BytesReply with the old value, or NullReply.">1</validValue>
            <validValue name="Stored" description="IntegerReply, 1 if stored and 0 if not.">2</validValue>
        </enum>
        <enum name="Side" encodingType="uint8" description="One end of a list.">
            <validValue name="Left" description="The head, where index 0 is.">0</validValue>
            <validValue name="Right" description="The tail.">1</validValue>
        </enum>
        <enum name="BitAction" encodingType="uint8" description="What is done with an integer within a string.">
            <validValue name="Get" description="Read it.">0</validValue>
            <validValue name="Replace" description="Store the value, and return the old integer.">1</validValue>
            <validValue name="Increment" description="Add the value, and return the sum.">2</validValue>
        </enum>
        <enum name="Overflow" encodingType="uint8" description="What becomes of an integer that does not fit its bits.">
            <validValue name="Wrap" description="Its lowest bits are kept.">0</validValue>
            <validValue name="Saturate" description="The nearest value that fits is kept.">1</validValue>
            <validValue name="Fail" description="Nothing changes, and the result is null.">2</validValue>
        </enum>
        <enum name="IdChoice" encodingType="uint8" description="How a new stream entry gets its id.">
            <validValue name="Automatic" description="From the clock; ms and sequence must be 0.">0</validValue>
            <validValue name="NextInMs" description="The next id in the given millisecond; sequence must be 0.">1</validValue>
            <validValue name="Exact" description="The request gives the whole id.">2</validValue>
        </enum>
        <enum name="StreamOrigin" encodingType="uint8" description="Where reading a stream starts.">
            <validValue name="AfterId" description="After the given id.">0</validValue>
            <validValue name="AfterLast" description="After all entries that exist now; the id must be 0-0.">1</validValue>
            <validValue name="AtLast" description="At the last entry; the id must be 0-0.">2</validValue>
        </enum>
        <enum name="Topic" encodingType="uint8" description="An administrative command. Each takes the arguments of the Redis command of that name.">
            <validValue name="Info" description="INFO.">0</validValue>
            <validValue name="Client" description="CLIENT.">1</validValue>
            <validValue name="Command" description="COMMAND.">2</validValue>
            <validValue name="Config" description="CONFIG.">3</validValue>
            <validValue name="Slowlog" description="SLOWLOG.">4</validValue>
            <validValue name="Script" description="SCRIPT.">5</validValue>
            <validValue name="Memory" description="MEMORY.">6</validValue>
            <validValue name="Object" description="OBJECT.">7</validValue>
            <validValue name="Time" description="TIME.">8</validValue>
            <validValue name="Save" description="SAVE.">9</validValue>
            <validValue name="Bgsave" description="BGSAVE.">10</validValue>
            <validValue name="Lastsave" description="LASTSAVE.">11</validValue>
            <validValue name="Shutdown" description="SHUTDOWN.">12</validValue>
            <validValue name="Cluster" description="CLUSTER.">13</validValue>
            <validValue name="Function" sinceVersion="2" description="FUNCTION.">14</validValue>
            <validValue name="Acl" sinceVersion="2" description="ACL.">15</validValue>
            <validValue name="Pubsub" sinceVersion="2" description="PUBSUB.">16</validValue>
            <validValue name="Role" sinceVersion="2" description="ROLE.">17</validValue>
            <validValue name="Hotkeys" sinceVersion="2" description="ZL.HOTKEYS.">18</validValue>
            <validValue name="Sentinel" sinceVersion="2" description="SENTINEL.">19</validValue>
        </enum>
        <enum name="ErrorCode" encodingType="uint8" description="Why a request was refused.">
            <validValue name="Invalid" description="A bad argument, or an operation that the data does not allow.">0</validValue>
            <validValue name="UnknownCommand" description="No such command or message, or the wrong number of arguments.">1</validValue>
            <validValue name="WrongType" description="The key holds another type.">2</validValue>
            <validValue name="Limit" description="A stated limit was exceeded.">3</validValue>
            <validValue name="OutOfMemory" description="The write would grow the data past the memory limit.">4</validValue>
            <validValue name="Protocol" description="A broken frame; the server closes the connection.">5</validValue>
            <validValue name="NoAuth" description="The connection has not authenticated.">6</validValue>
            <validValue name="WrongPassword" description="The user or password is wrong.">7</validValue>
            <validValue name="UnsupportedVersion" description="No protocol version in common.">8</validValue>
            <validValue name="TransactionAborted" description="A request was refused while queueing, so none ran.">9</validValue>
            <validValue name="NoScript" description="No script has that digest.">10</validValue>
            <validValue name="NotBusy" description="No script is running.">11</validValue>
            <validValue name="Script" description="A script failed or returned an error; the text starts with its own code.">12</validValue>
            <validValue name="Storage" description="The disk cannot take writes now.">13</validValue>
            <validValue name="ReadOnly" description="This node is a replica.">14</validValue>
            <validValue name="Moved" description="Another node serves the key; the text is its slot, a space and HOST:PORT.">15</validValue>
            <validValue name="CrossSlot" description="The keys are in different hash slots.">16</validValue>
            <validValue name="ClusterDown" description="No node can serve the key now.">17</validValue>
            <validValue name="Loading" description="The node is still loading its data.">18</validValue>
            <validValue name="NoPermission" sinceVersion="2" description="The user may not run the command, or touch one of its keys or channels.">19</validValue>
            <validValue name="NoReplicas" sinceVersion="2" description="The shard has fewer copies in sync than a write needs.">20</validValue>
        </enum>
        <enum name="ValueKind" encodingType="uint8" description="The type of one node of a ValueReply.">
            <validValue name="Nil" description="Nothing.">0</validValue>
            <validValue name="Integer" description="The integer field.">1</validValue>
            <validValue name="Real" description="The real field.">2</validValue>
            <validValue name="Truth" description="A boolean; the integer field is 0 or 1.">3</validValue>
            <validValue name="Bytes" description="The bytes field.">4</validValue>
            <validValue name="Status" description="A short text in the bytes field.">5</validValue>
            <validValue name="Error" description="An error text in the bytes field.">6</validValue>
            <validValue name="Text" description="A long text for people in the bytes field.">7</validValue>
            <validValue name="Array" description="The next `integer` values.">8</validValue>
            <validValue name="Set" description="The next `integer` values, in no order.">9</validValue>
            <validValue name="Map" description="The next `integer` pairs of values.">10</validValue>
        </enum>
    </types>

    <!-- Connection -->

    <sbe:message name="Hello" id="1" semanticType="hello"
                 description="Agrees on the schema version and authenticates. It must be the first message. Replies HelloReply with the agreed version, the client's id and the server's release.">
        <?replies HelloReply?>
        <?defaults user= password= clientName=?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="wholeCluster" id="5" type="Flag" presence="optional" sinceVersion="2" description="Whether requests about all keys mean those of the whole cluster, so that a node refuses them with CrossSlot if there are several shards. Null keeps the setting, which is off at first."/>
        <data name="user" id="2" type="varBytes" description="The user; empty for the user default."/>
        <data name="password" id="3" type="varBytes" description="The user's password; empty if none is needed."/>
        <data name="clientName" id="4" type="varBytes" description="A name for CLIENT LIST; may be empty."/>
    </sbe:message>

    <sbe:message name="Ping" id="2" semanticType="ping"
                 description="Checks that the server answers. Replies OkReply.">
        <?replies OkReply?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Echo" id="3" semanticType="echo"
                 description="Replies BytesReply with the payload.">
        <?replies BytesReply?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="payload" id="2" type="varBytes" description="Any bytes."/>
    </sbe:message>

    <sbe:message name="Quit" id="4" semanticType="quit"
                 description="Closes the connection. Replies OkReply.">
        <?replies OkReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Reset" id="5" semanticType="reset"
                 description="Returns the connection to its first state, with no transaction, watches or authentication. Replies OkReply.">
        <?replies OkReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Auth" id="6" semanticType="auth"
                 description="Authenticates the connection as a user. Replies OkReply.">
        <?replies OkReply?>
        <?defaults user=?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="user" id="2" type="varBytes" description="The user; empty for the user default."/>
        <data name="password" id="3" type="varBytes" description="The password."/>
    </sbe:message>

    <sbe:message name="ReplicaReads" id="7" semanticType="readonly"
                 description="Lets a replica answer this connection's reads, which may then be stale. Replies OkReply.">
        <?replies OkReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="allow" id="2" type="Flag" description="Yes for READONLY, No for READWRITE."/>
    </sbe:message>

    <sbe:message name="Operate" id="8" semanticType="operate"
                 description="Runs an administrative command, such as INFO or CONFIG. Replies ValueReply, or a simpler reply if the result is a single value.">
        <?replies ValueReply?>
        <?defaults arguments=?>
        <?required topic?>
        <?selectors topic?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="topic" id="2" type="Topic" description="The command."/>
        <group name="arguments" id="3" description="Its subcommand and arguments.">
            <data name="argument" id="4" type="varBytes" description="One word."/>
        </group>
    </sbe:message>

    <sbe:message name="RingHello" id="9" semanticType="hello"
                 description="Takes the place of Hello on the Unix socket, and also asks for a shared-memory ring. Replies HelloReply with the ring's file descriptor attached. All later messages go through the ring.">
        <?replies HelloReply?>
        <?internal?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="wholeCluster" id="5" type="Flag" presence="optional" sinceVersion="2" description="Whether requests about all keys mean those of the whole cluster, so that a node refuses them with CrossSlot if there are several shards. Null keeps the setting, which is off at first."/>
        <data name="user" id="2" type="varBytes" description="The user; empty for the user default."/>
        <data name="password" id="3" type="varBytes" description="The user's password; empty if none is needed."/>
        <data name="clientName" id="4" type="varBytes" description="A name for CLIENT LIST; may be empty."/>
    </sbe:message>

    <sbe:message name="RingOpen" id="10" semanticType="hello" sinceVersion="2"
                 description="Takes the place of RingHello for a client that cannot receive a file descriptor. Replies RingReply.">
        <?replies RingReply?>
        <?internal?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="wholeCluster" id="5" type="Flag" presence="optional" sinceVersion="2" description="Whether requests about all keys mean those of the whole cluster, so that a node refuses them with CrossSlot if there are several shards. Null keeps the setting, which is off at first."/>
        <data name="user" id="2" type="varBytes" description="The user; empty for the user default."/>
        <data name="password" id="3" type="varBytes" description="The user's password; empty if none is needed."/>
        <data name="clientName" id="4" type="varBytes" description="A name for CLIENT LIST; may be empty."/>
    </sbe:message>

    <!-- Transactions and scripts -->

    <sbe:message name="Multi" id="20" semanticType="multi"
                 description="Starts a transaction. Later requests are queued, and run at Exec. Replies OkReply.">
        <?replies OkReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Exec" id="21" semanticType="exec"
                 description="Runs the queued requests atomically. Replies ExecReply, or NullReply if a watched key changed.">
        <?replies ExecReply NullReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Discard" id="22" semanticType="discard"
                 description="Drops the queued requests and the watched keys. Replies OkReply.">
        <?replies OkReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Watch" id="23" semanticType="watch"
                 description="Makes the next Exec do nothing if one of the keys changes first. Replies OkReply.">
        <?replies OkReply?>
        <?keys keys?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="keys" id="2" description="The keys.">
            <data name="key" id="3" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="Unwatch" id="24" semanticType="unwatch"
                 description="Forgets the watched keys. Replies OkReply.">
        <?replies OkReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Eval" id="25" semanticType="eval"
                 description="Runs a Lua script atomically. Replies ValueReply.">
        <?replies ValueReply?>
        <?keys keys?>
        <?defaults keys= arguments=?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="byDigest" id="2" type="Flag" description="The script field is the SHA-1 of a loaded script, in hex."/>
        <field name="readOnly" id="3" type="Flag" description="Refuse writes from the script."/>
        <group name="keys" id="4" description="The KEYS table.">
            <data name="key" id="5" type="varBytes" description="One key."/>
        </group>
        <group name="arguments" id="6" description="The ARGV table.">
            <data name="argument" id="7" type="varBytes" description="One argument."/>
        </group>
        <data name="script" id="8" type="varBytes" description="The source, or its digest."/>
    </sbe:message>

    <!-- Sorted sets: writing -->

    <sbe:message name="Zadd" id="40" semanticType="zadd"
                 description="Adds or re-scores members, left to right. Replies IntegerReply with the number added.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores entries.member?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="condition" id="2" type="Condition" description="Which members are written."/>
        <field name="countChanged" id="3" type="Flag" description="Count re-scored members too."/>
        <group name="entries" id="4" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="5" type="Score" description="The score."/>
            <data name="member" id="6" type="varBytes" description="The member."/>
        </group>
        <data name="key" id="7" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zincrby" id="41" semanticType="zincrby"
                 description="Adds to a member's score. A new member starts at 0. Replies ScoreReply with the new score, or NullReply if the condition failed.">
        <?replies ScoreReply NullReply?>
        <?keys key?>
        <?stores member?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="increment" id="2" type="Score" description="What to add."/>
        <field name="condition" id="3" type="Condition" description="Which members are written."/>
        <field name="incrementInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of increment, which holds it as an exact integer."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
        <data name="member" id="5" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Zrem" id="42" semanticType="zrem"
                 description="Removes members. Replies IntegerReply with the number removed.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="members" id="2" description="The members.">
            <data name="member" id="3" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZremRangeByRank" id="43" semanticType="zremrangebyrank"
                 description="Removes a range of ranks. Replies IntegerReply with the number removed.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="2" type="int64" description="The first rank, from 0; negative ranks count from the far end."/>
        <field name="stop" id="3" type="int64" description="The last rank, included."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZremRangeByScore" id="44" semanticType="zremrangebyscore"
                 description="Removes a range of scores. Replies IntegerReply with the number removed.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="minInteger" id="7" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="8" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="key" id="6" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZremRangeByLex" id="45" semanticType="zremrangebylex"
                 description="Removes a lexicographic range from a set whose scores are all equal. Replies IntegerReply with the number removed.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="minKind" id="2" type="LexKind" description="How min is read."/>
        <field name="maxKind" id="3" type="LexKind" description="How max is read."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
        <data name="min" id="5" type="varBytes" description="The lower bound."/>
        <data name="max" id="6" type="varBytes" description="The upper bound."/>
    </sbe:message>

    <sbe:message name="Zpop" id="46" semanticType="zpopmin"
                 description="Removes entries from one end. Replies EntriesReply with the entries, starting from that end.">
        <?replies EntriesReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="end" id="2" type="End" description="The end to take from."/>
        <field name="take" id="3" type="uint64" presence="optional" description="The maximum number to remove; null for one."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zmpop" id="47" semanticType="zmpop"
                 description="Pops from the first of the keys that has entries. Replies PoppedReply with that key and the entries, or NullReply if all are empty.">
        <?replies PoppedReply NullReply?>
        <?keys keys?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="end" id="2" type="End" description="The end to take from."/>
        <field name="take" id="3" type="uint64" presence="optional" description="The maximum number to remove, at least 1; null for one."/>
        <field name="blockMs" id="4" type="uint64" presence="optional" description="How long to wait for an entry. 0 waits for ever, and null does not wait."/>
        <group name="keys" id="5" description="The keys.">
            <data name="key" id="6" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="Zwindow" id="48" semanticType="goblin.zwindow"
                 description="Runs a sliding-window rate limiter. It removes the scores up to now - window. If there is room then, it adds the member and renews the key's expiry. Replies IntegerReply with 1 if the member was admitted, and 0 if not.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores member?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="now" id="2" type="Score" description="The current time in seconds; finite."/>
        <field name="window" id="3" type="Score" description="The length of the window in seconds; finite and positive."/>
        <field name="capacity" id="4" type="uint64" description="The maximum number of members in a window."/>
        <field name="nowInteger" id="7" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of now, which holds it as an exact integer."/>
        <field name="windowInteger" id="8" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of window, which holds it as an exact integer."/>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
        <data name="member" id="6" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Zoptimize" id="49" semanticType="goblin.optimize"
                 description="Repacks a set. Replies IntegerReply with the bytes reclaimed, or NullReply for a missing key.">
        <?replies IntegerReply NullReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="density" id="2" type="double" presence="optional" semanticType="Score" description="How full to make the member index, above 0 and at most 1; null for the default."/>
        <data name="key" id="3" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZaddCapped" id="50" semanticType="zl.addcapped"
                 description="Adds as Zadd does, and then trims the set to a size. Replies EntriesReply with the evicted entries, ascending.">
        <?replies EntriesReply?>
        <?keys key?>
        <?stores entries.member?>
        <?required keep?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="keep" id="2" type="End" description="The end that stays."/>
        <field name="cap" id="3" type="uint64" description="The maximum number of members to keep."/>
        <field name="condition" id="4" type="Condition" description="Which members are written."/>
        <group name="entries" id="5" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="6" type="Score" description="The score."/>
            <field name="scoreInteger" id="9" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="7" type="varBytes" description="The member."/>
        </group>
        <data name="key" id="8" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZpopByScore" id="51" semanticType="zl.pop"
                 description="Removes entries from one end of a score range. Replies EntriesReply with the entries, starting from that end.">
        <?replies EntriesReply?>
        <?keys key?>
        <?defaults take=1?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="end" id="2" type="End" description="The end to take from."/>
        <field name="min" id="3" type="Score" description="The lower bound."/>
        <field name="max" id="4" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="5" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="6" type="Flag" description="Leave out scores equal to max."/>
        <field name="take" id="7" type="uint64" description="The maximum number to remove."/>
        <field name="minInteger" id="9" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="10" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="key" id="8" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZpopDue" id="52" semanticType="zl.popdue"
                 description="Takes the entries that are due: their score, as a Unix time in milliseconds, has passed on the server's clock. Replies EntriesReply with the entries and the scores that they had, earliest first.">
        <?replies EntriesReply?>
        <?keys key?>
        <?defaults take=1?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="2" type="uint64" description="The maximum number to take, at least 1."/>
        <field name="leaseMs" id="3" type="uint64" presence="optional" description="Re-score the entries to this many milliseconds from now, at least 1. Null removes them."/>
        <field name="blockMs" id="4" type="uint64" presence="optional" description="How long to wait for an entry. 0 waits for ever, and null does not wait."/>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zlease" id="53" semanticType="zl.lease" sinceVersion="2"
                 description="Leases the entries that are due: their score, as a Unix time in milliseconds, has passed. Each is re-scored to the end of its lease and gets a token. Replies LeasesReply with the leases, earliest first.">
        <?replies LeasesReply?>
        <?keys key?>
        <?defaults take=1?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="leaseMs" id="2" type="uint64" description="How long until the entries come due again; at least 1."/>
        <field name="take" id="3" type="uint64" description="The maximum number to lease, at least 1."/>
        <field name="blockMs" id="4" type="uint64" presence="optional" description="How long to wait for an entry to come due. 0 waits for ever, and null does not wait."/>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zack" id="54" semanticType="zl.ack" sinceVersion="2"
                 description="Removes a leased member if the token is current, which means that nobody has removed, re-scored or leased the member since. Replies IntegerReply with 1 if it was removed, and 0 if not.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="token" id="2" type="uint64" semanticType="Token" description="The token of its lease."/>
        <data name="key" id="3" type="varBytes" description="The sorted set."/>
        <data name="member" id="4" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Zretry" id="55" semanticType="zl.retry" sinceVersion="2"
                 description="Makes a leased member due later if the token is current. This extends the lease, or schedules a retry. Replies TokenReply with the new token, or NullReply if the old one is not current.">
        <?replies TokenReply NullReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="token" id="2" type="uint64" semanticType="Token" description="The token of its lease."/>
        <field name="delayMs" id="3" type="uint64" description="How long from now until it is due."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
        <data name="member" id="5" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Zinsert" id="56" semanticType="zl.add" sinceVersion="2"
                 description="Adds as Zadd does, with a kind, values and an expiry. Replies IntegerReply with the number added.">
        <?replies IntegerReply?>
        <?replies ScoreReply NullReply when increment=Yes?>
        <?keys key?>
        <?stores entries.member?>
        <?required kind?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="kind" id="2" type="SetKind" presence="optional" description="The kind of the set. A missing key is created with it, and a set of another kind is an error. Null accepts any set, and creates an ordinary one."/>
        <field name="condition" id="3" type="Condition" description="Which entries are written."/>
        <field name="countChanged" id="4" type="Flag" description="Count those whose score or value changed too."/>
        <field name="increment" id="5" type="Flag" description="Treat the score of the only entry as an increment, and reply with the sum, or NullReply if the condition failed."/>
        <field name="expiresInMs" id="6" type="uint64" presence="optional" description="The entries that are written expire after this many milliseconds, at least 1."/>
        <group name="entries" id="7" semanticType="NewEntry" description="An entry to write.">
            <field name="score" id="9" type="Score" description="The score."/>
            <field name="value" id="10" type="double" presence="optional" description="A finite number. Null keeps the value, which is 0 for a new member."/>
            <field name="scoreInteger" id="12" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="8" type="varBytes" description="The member."/>
        </group>
        <data name="key" id="11" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Ztake" id="57" semanticType="zl.take" sinceVersion="2"
                 description="Takes a quantity from the values of the entries at one end, in order, and removes those that reach 0. Replies FillsReply with the fills and the unfilled quantity.">
        <?replies FillsReply?>
        <?keys key?>
        <?required end?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="end" id="2" type="End" description="Where to take from: Lowest for a buyer, Highest for a seller."/>
        <field name="limitScore" id="3" type="Score" description="The worst score to take from, included: the limit price."/>
        <field name="quantity" id="4" type="uint64" description="How much to take, from 1 to 2^53."/>
        <field name="allOrNothing" id="5" type="Flag" description="Take nothing unless all of it can be filled."/>
        <field name="limitScoreInteger" id="7" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of limitScore, which holds it as an exact integer."/>
        <data name="key" id="6" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZtakeOrRest" id="58" semanticType="zl.take" sinceVersion="2"
                 description="Places a limit order. It takes as Ztake does, and then adds the unfilled quantity to the other side of the book, at limitScore. Replies FillsReply with the fills and the unfilled quantity.">
        <?replies FillsReply?>
        <?keys key other?>
        <?stores member?>
        <?required end?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="end" id="2" type="End" description="Where to take from: Lowest for a buyer, Highest for a seller."/>
        <field name="limitScore" id="3" type="Score" description="The worst score to take from, included: the limit price."/>
        <field name="quantity" id="4" type="uint64" description="How much to take, from 1 to 2^53."/>
        <field name="integers" id="5" type="Flag" description="Whether the other side has int64 scores. That side must be FifoDescending when end is Lowest, and FifoAscending when end is Highest."/>
        <field name="limitScoreInteger" id="9" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of limitScore, which holds it as an exact integer."/>
        <data name="key" id="6" type="varBytes" description="The side to take from."/>
        <data name="other" id="7" type="varBytes" description="The side to rest on."/>
        <data name="member" id="8" type="varBytes" description="The name of the order, which the other side must not have yet."/>
    </sbe:message>

    <sbe:message name="Zmove" id="59" semanticType="zmove" sinceVersion="2"
                 description="Moves entries from one end of a set to another set, with their values. Replies MovedReply, or NullReply if there are none.">
        <?replies MovedReply NullReply?>
        <?keys destination key?>
        <?defaults take=1?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="end" id="2" type="End" description="Where to take them from."/>
        <field name="take" id="3" type="uint64" description="The maximum number to move, at least 1."/>
        <field name="blockMs" id="4" type="uint64" presence="optional" description="How long to wait for an entry. 0 waits for ever, and null does not wait."/>
        <data name="key" id="5" type="varBytes" description="The source sorted set."/>
        <data name="destination" id="6" type="varBytes" description="The destination sorted set. If it is missing, it is created with the kind of the source."/>
    </sbe:message>

    <sbe:message name="ZmoveByScore" id="60" semanticType="zmove" sinceVersion="2"
                 description="Moves the lowest entries of a range of scores to another set, with their values. Replies MovedReply, or NullReply if there are none.">
        <?replies MovedReply NullReply?>
        <?keys destination key?>
        <?defaults min=-inf max=inf take=1?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="take" id="6" type="uint64" description="The maximum number to move, at least 1."/>
        <field name="minInteger" id="9" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="10" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="key" id="7" type="varBytes" description="The source sorted set."/>
        <data name="destination" id="8" type="varBytes" description="The destination sorted set. If it is missing, it is created with the kind of the source."/>
    </sbe:message>

    <sbe:message name="ZmoveMembers" id="61" semanticType="zmovemember" sinceVersion="2"
                 description="Moves named members to another set, with their values. Replies MovedReply, or NullReply if none moved.">
        <?replies MovedReply NullReply?>
        <?keys destination key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="condition" id="2" type="Condition" description="Which members move, depending on their scores in the destination."/>
        <group name="members" id="3" description="The members.">
            <data name="member" id="4" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="5" type="varBytes" description="The source sorted set."/>
        <data name="destination" id="6" type="varBytes" description="The destination sorted set. If it is missing, it is created with the kind of the source."/>
    </sbe:message>

    <sbe:message name="Zexpire" id="62" semanticType="zpexpire" sinceVersion="2"
                 description="Sets the expiry of members. Replies ExpiriesReply with a code for each member: -2 if it is missing, 0 if the condition failed, 1 if the expiry was set, or 2 if the member was removed because the time has passed.">
        <?replies ExpiriesReply?>
        <?keys key?>
        <?defaults timeKind=InSeconds?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="time" id="2" type="int64" description="When they expire."/>
        <field name="timeKind" id="3" type="TimeKind" description="How time is read."/>
        <field name="condition" id="4" type="Condition" description="When an expiry is replaced."/>
        <group name="members" id="5" description="The members.">
            <data name="member" id="6" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="7" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zpersist" id="63" semanticType="zpersist" sinceVersion="2"
                 description="Removes the expiry of members. Replies ExpiriesReply with a code for each member: -2 if it is missing, -1 if it had no expiry, or 1 if the expiry was removed.">
        <?replies ExpiriesReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="members" id="2" description="The members.">
            <data name="member" id="3" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <!-- Sorted sets: reading -->

    <sbe:message name="Zcard" id="70" semanticType="zcard"
                 description="Replies IntegerReply with the number of members.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zscore" id="71" semanticType="zscore"
                 description="Replies ScoreReply, or NullReply for a missing member.">
        <?replies ScoreReply NullReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The sorted set."/>
        <data name="member" id="3" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Zmscore" id="72" semanticType="zmscore"
                 description="Replies ScoresReply, in the order asked.">
        <?replies ScoresReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="members" id="2" description="The members.">
            <data name="member" id="3" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zrank" id="73" semanticType="zrank"
                 description="Finds a member's rank. Replies IntegerReply with the rank, from 0, or NullReply for a missing member.">
        <?replies IntegerReply NullReply?>
        <?replies RankReply NullReply when withScore=Yes?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="order" id="2" type="Order" description="The direction to read and count in."/>
        <field name="withScore" id="3" type="Flag" description="Reply with RankReply instead."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
        <data name="member" id="5" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Zcount" id="74" semanticType="zcount"
                 description="Replies IntegerReply with the number of scores in a range.">
        <?replies IntegerReply?>
        <?keys key?>
        <?defaults min=-inf max=inf?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="minInteger" id="7" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="8" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="key" id="6" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zlexcount" id="75" semanticType="zlexcount"
                 description="Replies IntegerReply with the number of members in a lexicographic range of a set whose scores are all equal.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="minKind" id="2" type="LexKind" description="How min is read."/>
        <field name="maxKind" id="3" type="LexKind" description="How max is read."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
        <data name="min" id="5" type="varBytes" description="The lower bound."/>
        <data name="max" id="6" type="varBytes" description="The upper bound."/>
    </sbe:message>

    <sbe:message name="ZrangeByRank" id="76" semanticType="zrange"
                 description="Reads a range of ranks. Replies MembersReply with the members.">
        <?replies MembersReply?>
        <?replies EntriesReply when withScores=Yes?>
        <?keys key?>
        <?defaults start=0 stop=-1?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="2" type="int64" description="The first rank, from 0; negative ranks count from the far end."/>
        <field name="stop" id="3" type="int64" description="The last rank, included."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <field name="withScores" id="5" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <data name="key" id="6" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZrangeByScore" id="77" semanticType="zrangebyscore"
                 description="Reads a range of scores. Replies MembersReply with the members.">
        <?replies MembersReply?>
        <?replies EntriesReply when withScores=Yes?>
        <?keys key?>
        <?defaults min=-inf max=inf skipFirst=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="order" id="6" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="7" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="8" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <field name="withScores" id="9" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <field name="minInteger" id="11" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="12" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="key" id="10" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZrangeByLex" id="78" semanticType="zrangebylex"
                 description="Reads a lexicographic range of a set whose scores are all equal. Replies MembersReply with the members.">
        <?replies MembersReply?>
        <?replies EntriesReply when withScores=Yes?>
        <?keys key?>
        <?defaults skipFirst=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="minKind" id="2" type="LexKind" description="How min is read."/>
        <field name="maxKind" id="3" type="LexKind" description="How max is read."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="5" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="6" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <field name="withScores" id="7" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <data name="key" id="8" type="varBytes" description="The sorted set."/>
        <data name="min" id="9" type="varBytes" description="The lower bound."/>
        <data name="max" id="10" type="varBytes" description="The upper bound."/>
    </sbe:message>

    <sbe:message name="Zrandmember" id="79" semanticType="zrandmember"
                 description="Picks members at random. Replies MembersReply with the members.">
        <?replies MembersReply?>
        <?replies BytesReply NullReply when take=null?>
        <?replies EntriesReply when withScores=Yes?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="2" type="int64" presence="optional" description="How many to pick; a negative number allows repeats. If it is null, one is picked, and the reply is BytesReply or NullReply."/>
        <field name="withScores" id="3" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zscan" id="80" semanticType="zscan"
                 description="Visits a sorted set page by page. A member that is present during the whole scan is returned at least once. Replies MemberPageReply with one page and the next cursor.">
        <?replies MemberPageReply?>
        <?replies EntryPageReply when withScores=Yes?>
        <?keys key?>
        <?defaults cursor=0 pageSize=100 pattern=*?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="cursor" id="2" type="uint64" description="0 at first, then the cursor of the last page."/>
        <field name="pageSize" id="3" type="uint64" description="About how many to visit, at least 1."/>
        <field name="withScores" id="4" type="Flag" description="Reply with EntryPageReply instead."/>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
        <data name="pattern" id="6" type="varBytes" description="A glob that results must match; * for all."/>
    </sbe:message>

    <sbe:message name="Zmemory" id="81" semanticType="goblin.memory"
                 description="Replies ValueReply with a map of what a set has allocated, or NullReply for a missing key.">
        <?replies ValueReply NullReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zstandings" id="82" semanticType="zl.rank"
                 description="Replies StandingsReply with each member's position, tie-aware rank and score.">
        <?replies StandingsReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="order" id="2" type="Order" description="The direction to read and count in."/>
        <group name="members" id="3" description="The members.">
            <data name="member" id="4" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zaround" id="83" semanticType="zl.around"
                 description="Replies AroundReply with a member and its neighbours, or NullReply for a missing member.">
        <?replies AroundReply NullReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="order" id="2" type="Order" description="The direction to read and count in."/>
        <field name="before" id="3" type="uint64" description="The maximum number of neighbours ahead of it."/>
        <field name="after" id="4" type="uint64" description="The maximum number of neighbours behind it."/>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
        <data name="member" id="6" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Zstats" id="84" semanticType="zl.stats"
                 description="Replies StatsReply with the count, sum, extremes and quantiles of the scores in a range.">
        <?replies StatsReply?>
        <?keys key?>
        <?defaults min=-inf max=inf quantiles=?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="minInteger" id="9" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="10" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <group name="quantiles" id="6" description="The quantiles wanted.">
            <field name="fraction" id="7" type="Score" description="From 0 to 1."/>
        </group>
        <data name="key" id="8" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zwatch" id="85" semanticType="zl.watch"
                 description="Watches the first entries of a sorted set. The server pushes them now, and again whenever they change. Replies OkReply.">
        <?replies OkReply?>
        <?keys key?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="order" id="2" type="Order" description="The direction to read and count in."/>
        <field name="take" id="3" type="uint64" description="How many entries to watch, at least 1."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zunwatch" id="86" semanticType="zl.unwatch"
                 description="Stops the watch that Zwatch started on a key. Replies OkReply.">
        <?replies OkReply?>
        <?keys key?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zget" id="87" semanticType="zl.get" sinceVersion="2"
                 description="Replies ScoresAndValuesReply with the score and the value of each member.">
        <?replies ScoresAndValuesReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="members" id="2" description="The members.">
            <data name="member" id="3" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZvaluesByRank" id="88" semanticType="zrange" sinceVersion="2"
                 description="Reads a range of ranks. Replies ValuedEntriesReply with the members, their scores and their values.">
        <?replies ValuedEntriesReply?>
        <?keys key?>
        <?defaults start=0 stop=-1?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="2" type="int64" description="The first rank, from 0; negative ranks count from the far end."/>
        <field name="stop" id="3" type="int64" description="The last rank, included."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZvaluesByScore" id="89" semanticType="zrange" sinceVersion="2"
                 description="Reads a range of scores. Replies ValuedEntriesReply with the members, their scores and their values.">
        <?replies ValuedEntriesReply?>
        <?keys key?>
        <?defaults min=-inf max=inf skipFirst=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="order" id="6" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="7" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="8" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <field name="minInteger" id="10" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="11" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="key" id="9" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZvaluesByLex" id="90" semanticType="zrange" sinceVersion="2"
                 description="Reads a lexicographic range of a set whose scores are all equal. Replies ValuedEntriesReply with the members, their scores and their values.">
        <?replies ValuedEntriesReply?>
        <?keys key?>
        <?defaults skipFirst=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="minKind" id="2" type="LexKind" description="How min is read."/>
        <field name="maxKind" id="3" type="LexKind" description="How max is read."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="5" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="6" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <data name="key" id="7" type="varBytes" description="The sorted set."/>
        <data name="min" id="8" type="varBytes" description="The lower bound."/>
        <data name="max" id="9" type="varBytes" description="The upper bound."/>
    </sbe:message>

    <sbe:message name="Zlevels" id="91" semanticType="zl.levels" sinceVersion="2"
                 description="Reads the depth of an order book. Replies LevelsReply with the first distinct scores, each with its number of entries and the sum of their values.">
        <?replies LevelsReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="order" id="2" type="Order" description="The direction to read and count in."/>
        <field name="take" id="3" type="uint64" description="The maximum number of levels."/>
        <data name="key" id="4" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZvalueStats" id="92" semanticType="zl.stats" sinceVersion="2"
                 description="Replies StatsReply with the count, sum, extremes and quantiles of the values of the entries in a range of scores.">
        <?replies StatsReply?>
        <?keys key?>
        <?defaults min=-inf max=inf quantiles=?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="minInteger" id="9" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="10" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <group name="quantiles" id="6" description="The quantiles wanted.">
            <field name="fraction" id="7" type="Score" description="From 0 to 1."/>
        </group>
        <data name="key" id="8" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zbuckets" id="93" semanticType="zl.stats" sinceVersion="2"
                 description="Replies BucketsReply with statistics for each interval of scores that has entries.">
        <?replies BucketsReply?>
        <?keys key?>
        <?defaults min=-inf max=inf quantiles=?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="width" id="2" type="Score" description="The length of an interval, above 0. Intervals start at its multiples."/>
        <field name="min" id="3" type="Score" description="The lower bound."/>
        <field name="max" id="4" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="5" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="6" type="Flag" description="Leave out scores equal to max."/>
        <field name="ofValues" id="7" type="Flag" description="Summarise the values instead of the scores."/>
        <field name="widthInteger" id="11" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of width, which holds it as an exact integer."/>
        <field name="minInteger" id="12" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="13" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <group name="quantiles" id="8" description="The quantiles wanted.">
            <field name="fraction" id="9" type="Score" description="From 0 to 1."/>
        </group>
        <data name="key" id="10" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zttl" id="94" semanticType="zpttl" sinceVersion="2"
                 description="Replies ExpiriesReply with the expiry of each member, -1 if it has none, or -2 if it is missing.">
        <?replies ExpiriesReply?>
        <?keys key?>
        <?defaults timeKind=InSeconds?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="timeKind" id="2" type="TimeKind" description="The unit and origin of the result."/>
        <group name="members" id="3" description="The members.">
            <data name="member" id="4" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="5" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="Zfeed" id="95" semanticType="zl.feed" sinceVersion="2"
                 description="Starts a change feed, in place of any earlier one. The server pushes every change to these sorted sets, so that the client can keep exact copies. Replies OkReply.">
        <?replies OkReply?>
        <?keys keys?>
        <?defaults after=?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="keys" id="2" description="The sorted sets.">
            <data name="key" id="3" type="varBytes" description="One key."/>
        </group>
        <data name="after" id="4" type="varBytes" description="A position to resume from; empty to start with the whole content."/>
    </sbe:message>

    <sbe:message name="Zunfeed" id="96" semanticType="zl.unfeed" sinceVersion="2"
                 description="Ends the feed. Replies OkReply.">
        <?replies OkReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="ZrangeExistingByRank" id="107" semanticType="zrange" sinceVersion="2"
                 description="Reads a range of ranks, and distinguishes a missing key from an empty range. Replies MembersReply with the members, or NullReply if the key is missing.">
        <?replies MembersReply NullReply?>
        <?replies EntriesReply NullReply when withScores=Yes?>
        <?keys key?>
        <?defaults start=0 stop=-1?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="2" type="int64" description="The first rank, from 0; negative ranks count from the far end."/>
        <field name="stop" id="3" type="int64" description="The last rank, included."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <field name="withScores" id="5" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <data name="key" id="6" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZrangeExistingByScore" id="108" semanticType="zrangebyscore" sinceVersion="2"
                 description="Reads a range of scores, and distinguishes a missing key from an empty range. Replies MembersReply with the members, or NullReply if the key is missing.">
        <?replies MembersReply NullReply?>
        <?replies EntriesReply NullReply when withScores=Yes?>
        <?keys key?>
        <?defaults min=-inf max=inf skipFirst=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="order" id="6" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="7" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="8" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <field name="withScores" id="9" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <field name="minInteger" id="11" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="12" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="key" id="10" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZrangeExistingByLex" id="109" semanticType="zrangebylex" sinceVersion="2"
                 description="Reads a lexicographic range, and distinguishes a missing key from an empty range. Replies MembersReply with the members, or NullReply if the key is missing.">
        <?replies MembersReply NullReply?>
        <?replies EntriesReply NullReply when withScores=Yes?>
        <?keys key?>
        <?defaults skipFirst=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="minKind" id="2" type="LexKind" description="How min is read."/>
        <field name="maxKind" id="3" type="LexKind" description="How max is read."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="5" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="6" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <field name="withScores" id="7" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <data name="key" id="8" type="varBytes" description="The sorted set."/>
        <data name="min" id="9" type="varBytes" description="The lower bound."/>
        <data name="max" id="10" type="varBytes" description="The upper bound."/>
    </sbe:message>

    <!-- Sorted sets: combining -->

    <sbe:message name="Zcombine" id="100" semanticType="zunion"
                 description="Computes a union, intersection or difference. Replies MembersReply with its members, ascending.">
        <?replies MembersReply?>
        <?replies EntriesReply when withScores=Yes?>
        <?keys sources.key?>
        <?required operation?>
        <?selectors operation?>
        <?repeatable?>
        <?defaults sources.weight=1?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="operation" id="2" type="Operation" description="Which members the result has."/>
        <field name="aggregate" id="3" type="Aggregate" description="Which scores they get."/>
        <field name="withScores" id="4" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <group name="sources" id="5" semanticType="Source" description="The inputs, at least one; a missing key is an empty set.">
            <field name="weight" id="6" type="Score" description="Multiplies its scores."/>
            <data name="key" id="7" type="varBytes" description="The sorted set."/>
        </group>
    </sbe:message>

    <sbe:message name="ZcombineStore" id="101" semanticType="zunionstore"
                 description="Stores a union, intersection or difference. Replies IntegerReply with its size.">
        <?replies IntegerReply?>
        <?keys destination sources.key?>
        <?required operation?>
        <?selectors operation?>
        <?defaults sources.weight=1?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="operation" id="2" type="Operation" description="Which members the result has."/>
        <field name="aggregate" id="3" type="Aggregate" description="Which scores they get."/>
        <group name="sources" id="4" semanticType="Source" description="The inputs, at least one; a missing key is an empty set.">
            <field name="weight" id="5" type="Score" description="Multiplies its scores."/>
            <data name="key" id="6" type="varBytes" description="The sorted set."/>
        </group>
        <data name="destination" id="7" type="varBytes" description="The key to replace, whatever its type; deleted if the result is empty."/>
    </sbe:message>

    <sbe:message name="Zintercard" id="102" semanticType="zintercard"
                 description="Replies IntegerReply with the size of an intersection.">
        <?replies IntegerReply?>
        <?keys keys?>
        <?defaults stopAt=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="stopAt" id="2" type="uint64" description="Stop counting here; 0 for no limit."/>
        <group name="keys" id="3" description="The keys.">
            <data name="key" id="4" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="ZrangeStoreByRank" id="103" semanticType="zrangestore"
                 description="Stores a range of ranks. Replies IntegerReply with its size.">
        <?replies IntegerReply?>
        <?keys destination key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="2" type="int64" description="The first rank, from 0; negative ranks count from the far end."/>
        <field name="stop" id="3" type="int64" description="The last rank, included."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <data name="destination" id="5" type="varBytes" description="The key to replace, whatever its type; deleted if the result is empty."/>
        <data name="key" id="6" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZrangeStoreByScore" id="104" semanticType="zrangestore"
                 description="Stores a range of scores. Replies IntegerReply with its size.">
        <?replies IntegerReply?>
        <?keys destination key?>
        <?defaults skipFirst=0?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="min" id="2" type="Score" description="The lower bound."/>
        <field name="max" id="3" type="Score" description="The upper bound."/>
        <field name="minExclusive" id="4" type="Flag" description="Leave out scores equal to min."/>
        <field name="maxExclusive" id="5" type="Flag" description="Leave out scores equal to max."/>
        <field name="order" id="6" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="7" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="8" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <field name="minInteger" id="11" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of min, which holds it as an exact integer."/>
        <field name="maxInteger" id="12" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of max, which holds it as an exact integer."/>
        <data name="destination" id="9" type="varBytes" description="The key to replace, whatever its type; deleted if the result is empty."/>
        <data name="key" id="10" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="ZrangeStoreByLex" id="105" semanticType="zrangestore"
                 description="Stores a lexicographic range of a set whose scores are all equal. Replies IntegerReply with its size.">
        <?replies IntegerReply?>
        <?keys destination key?>
        <?defaults skipFirst=0?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="minKind" id="2" type="LexKind" description="How min is read."/>
        <field name="maxKind" id="3" type="LexKind" description="How max is read."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="5" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="6" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <data name="destination" id="7" type="varBytes" description="The key to replace, whatever its type; deleted if the result is empty."/>
        <data name="key" id="8" type="varBytes" description="The sorted set."/>
        <data name="min" id="9" type="varBytes" description="The lower bound."/>
        <data name="max" id="10" type="varBytes" description="The upper bound."/>
    </sbe:message>

    <sbe:message name="ZcombinePage" id="106" semanticType="zunion" sinceVersion="2"
                 description="Computes one page of a union, intersection or difference. Replies MembersReply with its members.">
        <?replies MembersReply?>
        <?replies EntriesReply when withScores=Yes?>
        <?keys sources.key?>
        <?required operation?>
        <?selectors operation?>
        <?defaults sources.weight=1 skipFirst=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="operation" id="2" type="Operation" description="Which members the result has."/>
        <field name="aggregate" id="3" type="Aggregate" description="Which scores they get."/>
        <field name="order" id="4" type="Order" description="The direction to read and count in."/>
        <field name="skipFirst" id="5" type="uint64" description="How many matches to skip first."/>
        <field name="take" id="6" type="uint64" presence="optional" description="The maximum number to select; null for all."/>
        <field name="withScores" id="7" type="Flag" description="Reply with EntriesReply instead of MembersReply."/>
        <group name="sources" id="8" semanticType="Source" description="The inputs, at least one; a missing key is an empty set.">
            <field name="weight" id="9" type="Score" description="Multiplies its scores."/>
            <data name="key" id="10" type="varBytes" description="The sorted set."/>
        </group>
    </sbe:message>

    <!-- Keys -->

    <sbe:message name="Del" id="120" semanticType="del"
                 description="Deletes keys. Replies IntegerReply with the number that existed.">
        <?replies IntegerReply?>
        <?keys keys?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="keys" id="2" description="The keys.">
            <data name="key" id="3" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="Exists" id="121" semanticType="exists"
                 description="Replies IntegerReply with the number of the keys that exist.">
        <?replies IntegerReply?>
        <?keys keys?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="keys" id="2" description="The keys.">
            <data name="key" id="3" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="KeyType" id="122" semanticType="type"
                 description="Replies StatusReply with the type of a key: zset, string, hash, set, list, stream or none.">
        <?replies StatusReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Rename" id="123" semanticType="rename"
                 description="Renames a key, which keeps its expiry. Replies OkReply.">
        <?replies OkReply?>
        <?replies IntegerReply when ifAbsent=Yes?>
        <?keys destination key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="ifAbsent" id="2" type="Flag" description="Keep an existing destination. The reply is then IntegerReply: 1 if the key was renamed, and 0 if not."/>
        <data name="key" id="3" type="varBytes" description="The key."/>
        <data name="destination" id="4" type="varBytes" description="Its new name."/>
    </sbe:message>

    <sbe:message name="CopyKey" id="124" semanticType="copy"
                 description="Copies a key and its expiry. Replies IntegerReply with 1 if it was copied, and 0 if not.">
        <?replies IntegerReply?>
        <?keys destination key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="replace" id="2" type="Flag" description="Overwrite an existing destination."/>
        <data name="key" id="3" type="varBytes" description="The key."/>
        <data name="destination" id="4" type="varBytes" description="The name of the copy."/>
    </sbe:message>

    <sbe:message name="Scan" id="125" semanticType="scan"
                 description="Visits the keys page by page. A key that is present during the whole scan is returned at least once. Replies MemberPageReply with one page and the next cursor.">
        <?replies MemberPageReply?>
        <?defaults cursor=0 pageSize=100 pattern=* typeName=?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="cursor" id="2" type="uint64" description="0 at first, then the cursor of the last page."/>
        <field name="pageSize" id="3" type="uint64" description="About how many to visit, at least 1."/>
        <data name="pattern" id="4" type="varBytes" description="A glob that results must match; * for all."/>
        <data name="typeName" id="5" type="varBytes" description="Only keys of this type; empty for all."/>
    </sbe:message>

    <sbe:message name="MatchKeys" id="126" semanticType="keys"
                 description="Replies MembersReply with every matching key.">
        <?replies MembersReply?>
        <?defaults pattern=*?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="pattern" id="2" type="varBytes" description="A glob that results must match; * for all."/>
    </sbe:message>

    <sbe:message name="Dbsize" id="127" semanticType="dbsize"
                 description="Replies IntegerReply with the number of keys.">
        <?replies IntegerReply?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Flush" id="128" semanticType="flushall"
                 description="Deletes every key. Replies OkReply.">
        <?replies OkReply?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Expire" id="129" semanticType="pexpire"
                 description="Sets a key's expiry. A time that has passed deletes the key. Replies IntegerReply with 1 if it was set, and 0 if not.">
        <?replies IntegerReply?>
        <?keys key?>
        <?defaults timeKind=InSeconds?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="time" id="2" type="int64" description="When it expires."/>
        <field name="timeKind" id="3" type="TimeKind" description="How time is read."/>
        <field name="condition" id="4" type="Condition" description="When the expiry is replaced."/>
        <data name="key" id="5" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Ttl" id="130" semanticType="pttl"
                 description="Replies IntegerReply with a key's expiry, -1 if it has none, or -2 for a missing key.">
        <?replies IntegerReply?>
        <?keys key?>
        <?defaults timeKind=InSeconds?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="timeKind" id="2" type="TimeKind" description="The unit and origin of the result."/>
        <data name="key" id="3" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Persist" id="131" semanticType="persist"
                 description="Removes a key's expiry. Replies IntegerReply with 1 if it had one, and 0 if not.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="RandomKey" id="132" semanticType="randomkey" sinceVersion="2"
                 description="Replies BytesReply with a key picked at random, or NullReply if there is none.">
        <?replies BytesReply NullReply?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <!-- Strings and hashes -->

    <sbe:message name="Set" id="140" semanticType="set"
                 description="Stores a string, replacing a value of any type. The field answer chooses the reply.">
        <?replies OkReply NullReply?>
        <?replies BytesReply NullReply when answer=Previous?>
        <?replies IntegerReply when answer=Stored?>
        <?keys key?>
        <?stores value?>
        <?defaults timeKind=InSeconds expected=?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="time" id="2" type="int64" presence="optional" description="When it expires, above 0; null for never."/>
        <field name="timeKind" id="3" type="TimeKind" description="How time is read."/>
        <field name="keepTtl" id="4" type="Flag" description="With a null time, keep the present expiry."/>
        <field name="condition" id="5" type="SetCondition" description="When to store."/>
        <field name="answer" id="6" type="SetAnswer" description="What to reply."/>
        <data name="key" id="7" type="varBytes" description="The key."/>
        <data name="value" id="8" type="varBytes" description="The string."/>
        <data name="expected" id="9" type="varBytes" description="The value or digest that the condition compares with, if it is a comparison."/>
    </sbe:message>

    <sbe:message name="Get" id="141" semanticType="get"
                 description="Replies BytesReply with a key's string, or NullReply for a missing key.">
        <?replies BytesReply NullReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Mget" id="142" semanticType="mget"
                 description="Replies ValuesReply with the string of each key. Keys of other types count as missing.">
        <?replies ValuesReply?>
        <?keys keys?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="keys" id="2" description="The keys.">
            <data name="key" id="3" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="Getdel" id="143" semanticType="getdel"
                 description="Deletes a string. Replies BytesReply with the string, or NullReply for a missing key.">
        <?replies BytesReply NullReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Incrby" id="144" semanticType="incrby"
                 description="Adds to a string that holds a decimal integer. A missing key starts at 0. Replies IntegerReply with the sum.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="increment" id="2" type="int64" description="What to add."/>
        <data name="key" id="3" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Hset" id="145" semanticType="hset"
                 description="Stores fields. Replies IntegerReply with the number that are new.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores pairs.name pairs.value?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="ifAbsent" id="2" type="Flag" description="Leave existing fields as they are."/>
        <group name="pairs" id="3" semanticType="Pair" description="Fields with their values.">
            <data name="name" id="4" type="varBytes" description="The field name."/>
            <data name="value" id="5" type="varBytes" description="Its value."/>
        </group>
        <data name="key" id="6" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hget" id="146" semanticType="hget"
                 description="Replies BytesReply with a field's value, or NullReply for a missing field.">
        <?replies BytesReply NullReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
        <data name="field" id="3" type="varBytes" description="The field name."/>
    </sbe:message>

    <sbe:message name="Hmget" id="147" semanticType="hmget"
                 description="Replies ValuesReply, in the order asked.">
        <?replies ValuesReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="fields" id="2" description="The field names.">
            <data name="name" id="3" type="varBytes" description="One name."/>
        </group>
        <data name="key" id="4" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hdel" id="148" semanticType="hdel"
                 description="Removes fields, and the key with the last one. Replies IntegerReply with the number removed.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="fields" id="2" description="The field names.">
            <data name="name" id="3" type="varBytes" description="One name."/>
        </group>
        <data name="key" id="4" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hexists" id="149" semanticType="hexists"
                 description="Replies IntegerReply with 1 if the field exists, and 0 if not.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
        <data name="field" id="3" type="varBytes" description="The field name."/>
    </sbe:message>

    <sbe:message name="Hlen" id="150" semanticType="hlen"
                 description="Replies IntegerReply with the number of fields.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hgetall" id="151" semanticType="hgetall"
                 description="Replies PairsReply with every field.">
        <?replies PairsReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hincrby" id="152" semanticType="hincrby"
                 description="Adds to a field that holds a decimal integer. A missing field starts at 0. Replies IntegerReply with the sum.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores field?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="increment" id="2" type="int64" description="What to add."/>
        <data name="key" id="3" type="varBytes" description="The hash."/>
        <data name="field" id="4" type="varBytes" description="The field name."/>
    </sbe:message>

    <sbe:message name="Strlen" id="153" semanticType="strlen"
                 description="Replies IntegerReply with the length of a string, or 0 for a missing key.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Mset" id="300" semanticType="mset" sinceVersion="2"
                 description="Stores several strings, with no expiry. Replies OkReply.">
        <?replies OkReply?>
        <?replies IntegerReply when ifAbsent=Yes?>
        <?keys pairs.name?>
        <?stores pairs.value?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="ifAbsent" id="5" type="Flag" description="Store nothing if any of the keys exists. The reply is then IntegerReply: 1 if they were stored, and 0 if not."/>
        <group name="pairs" id="2" semanticType="Pair" description="Keys with their strings.">
            <data name="name" id="3" type="varBytes" description="The key."/>
            <data name="value" id="4" type="varBytes" description="The string."/>
        </group>
    </sbe:message>

    <sbe:message name="Getex" id="301" semanticType="getex" sinceVersion="2"
                 description="Reads a string and changes its expiry. Replies BytesReply with the string, or NullReply for a missing key.">
        <?replies BytesReply NullReply?>
        <?keys key?>
        <?defaults timeKind=InSeconds?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="time" id="3" type="int64" presence="optional" description="When it expires, above 0; null keeps the present expiry."/>
        <field name="timeKind" id="4" type="TimeKind" description="How time is read."/>
        <field name="persist" id="5" type="Flag" description="With a null time, remove the expiry."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Delex" id="302" semanticType="delex" sinceVersion="2"
                 description="Deletes a string if it meets a condition, as in releasing a lock. Replies IntegerReply with 1 if it was deleted, and 0 if not.">
        <?replies IntegerReply?>
        <?keys key?>
        <?defaults condition=IfEqual?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="condition" id="4" type="SetCondition" description="IfEqual, IfNotEqual, IfDigestEqual or IfDigestNotEqual."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
        <data name="expected" id="3" type="varBytes" description="What the condition compares with."/>
    </sbe:message>

    <sbe:message name="Incrbyfloat" id="303" semanticType="incrbyfloat" sinceVersion="2"
                 description="Adds to a string that holds a decimal number, in decimal arithmetic with 17 places. A missing key starts at 0. Replies ScoreReply with the sum.">
        <?replies ScoreReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="increment" id="3" type="Score" description="What to add."/>
        <field name="incrementInteger" id="4" type="int64" presence="optional" semanticType="Twin" description="The twin of increment, which holds it as an exact integer."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Append" id="304" semanticType="append" sinceVersion="2"
                 description="Adds bytes to the end of a string, which is created if it is missing. Replies IntegerReply with its length.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores value?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
        <data name="value" id="3" type="varBytes" description="The bytes."/>
    </sbe:message>

    <sbe:message name="Getrange" id="305" semanticType="getrange" sinceVersion="2"
                 description="Replies BytesReply with a part of a string.">
        <?replies BytesReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="3" type="int64" description="The first byte, from 0; negative offsets count from the end."/>
        <field name="stop" id="4" type="int64" description="The last byte, included."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Setrange" id="306" semanticType="setrange" sinceVersion="2"
                 description="Overwrites a part of a string, which is first padded with zeros if need be. Replies IntegerReply with its length.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores value?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="3" type="uint64" description="The first byte to write, from 0."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
        <data name="value" id="4" type="varBytes" description="The bytes."/>
    </sbe:message>

    <sbe:message name="Bitfield" id="307" semanticType="bitfield" sinceVersion="2"
                 description="Reads and changes integers of any width within a string. Replies NumbersReply with a result for each operation.">
        <?replies NumbersReply?>
        <?keys key?>
        <?defaults operations.value=0?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="operations" id="3" semanticType="BitOperation" description="What to do, in order.">
            <field name="bitOffset" id="4" type="uint64" description="Where the integer starts; bit 0 is the highest of the first byte."/>
            <field name="width" id="5" type="uint16" description="Its number of bits: 1 to 63, or to 64 if signed."/>
            <field name="isSigned" id="6" type="Flag" description="Whether it is in two's complement."/>
            <field name="action" id="7" type="BitAction" description="What to do with it."/>
            <field name="value" id="8" type="int64" description="What to store or add."/>
            <field name="overflow" id="9" type="Overflow" description="What happens if the result does not fit."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="BitfieldRo" id="308" semanticType="bitfield_ro" sinceVersion="2"
                 description="Reads integers of any width within a string. Only the action Get is allowed. Replies NumbersReply with a result for each operation.">
        <?replies NumbersReply?>
        <?keys key?>
        <?defaults operations.value=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="operations" id="3" semanticType="BitOperation" description="What to do, in order.">
            <field name="bitOffset" id="4" type="uint64" description="Where the integer starts; bit 0 is the highest of the first byte."/>
            <field name="width" id="5" type="uint16" description="Its number of bits: 1 to 63, or to 64 if signed."/>
            <field name="isSigned" id="6" type="Flag" description="Whether it is in two's complement."/>
            <field name="action" id="7" type="BitAction" description="What to do with it."/>
            <field name="value" id="8" type="int64" description="What to store or add."/>
            <field name="overflow" id="9" type="Overflow" description="What happens if the result does not fit."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="Hmset" id="310" semanticType="hmset" sinceVersion="2"
                 description="Stores fields as Hset does, with the reply of Redis's HMSET. Replies OkReply.">
        <?replies OkReply?>
        <?keys key?>
        <?stores pairs.name pairs.value?>
        <?internal?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="pairs" id="3" semanticType="Pair" description="Fields with their values.">
            <data name="name" id="4" type="varBytes" description="The field name."/>
            <data name="value" id="5" type="varBytes" description="Its value."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hscan" id="311" semanticType="hscan" sinceVersion="2"
                 description="Visits a hash page by page. A field that is present during the whole scan is returned at least once. Replies PairPageReply with one page and the next cursor.">
        <?replies PairPageReply?>
        <?replies MemberPageReply when namesOnly=Yes?>
        <?keys key?>
        <?defaults cursor=0 pageSize=100 pattern=*?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="cursor" id="3" type="uint64" description="0 at first, then the cursor of the last page."/>
        <field name="pageSize" id="4" type="uint64" description="About how many to visit, at least 1."/>
        <field name="namesOnly" id="6" type="Flag" description="Reply with MemberPageReply instead."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
        <data name="pattern" id="5" type="varBytes" description="A glob that results must match; * for all."/>
    </sbe:message>

    <sbe:message name="Hkeys" id="312" semanticType="hkeys" sinceVersion="2"
                 description="Replies MembersReply with every field's name.">
        <?replies MembersReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hvals" id="313" semanticType="hvals" sinceVersion="2"
                 description="Replies MembersReply with every field's value.">
        <?replies MembersReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
    </sbe:message>

    <sbe:message name="Hstrlen" id="314" semanticType="hstrlen" sinceVersion="2"
                 description="Replies IntegerReply with the length of a field's value, or 0 for a missing field.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
        <data name="field" id="3" type="varBytes" description="The field name."/>
    </sbe:message>

    <sbe:message name="Hincrbyfloat" id="315" semanticType="hincrbyfloat" sinceVersion="2"
                 description="Adds to a field that holds a decimal number, as Incrbyfloat does for a string. Replies ScoreReply with the sum.">
        <?replies ScoreReply?>
        <?keys key?>
        <?stores field?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="increment" id="4" type="Score" description="What to add."/>
        <field name="incrementInteger" id="5" type="int64" presence="optional" semanticType="Twin" description="The twin of increment, which holds it as an exact integer."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
        <data name="field" id="3" type="varBytes" description="The field name."/>
    </sbe:message>

    <sbe:message name="Hrandfield" id="316" semanticType="hrandfield" sinceVersion="2"
                 description="Picks fields at random. Replies MembersReply with their names.">
        <?replies MembersReply?>
        <?replies BytesReply NullReply when take=null?>
        <?replies SampleReply when withValues=Yes?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="3" type="int64" presence="optional" description="How many to pick; a negative number allows repeats. If it is null, one is picked, and the reply is BytesReply or NullReply."/>
        <field name="withValues" id="4" type="Flag" description="Reply with SampleReply instead of MembersReply."/>
        <data name="key" id="2" type="varBytes" description="The hash."/>
    </sbe:message>

    <!-- Plain sets -->

    <sbe:message name="Sadd" id="320" semanticType="sadd" sinceVersion="2"
                 description="Adds members to a plain set. Replies IntegerReply with the number that are new.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores members?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="members" id="3" description="The members.">
            <data name="member" id="4" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The set."/>
    </sbe:message>

    <sbe:message name="Srem" id="321" semanticType="srem" sinceVersion="2"
                 description="Removes members, and the key with the last one. Replies IntegerReply with the number removed.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="members" id="3" description="The members.">
            <data name="member" id="4" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The set."/>
    </sbe:message>

    <sbe:message name="Scard" id="322" semanticType="scard" sinceVersion="2"
                 description="Replies IntegerReply with the number of members.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The set."/>
    </sbe:message>

    <sbe:message name="Sismember" id="323" semanticType="sismember" sinceVersion="2"
                 description="Replies IntegerReply with 1 if the set has the member, and 0 if not.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The set."/>
        <data name="member" id="3" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Smismember" id="324" semanticType="smismember" sinceVersion="2"
                 description="Replies NumbersReply with 1 for each member that the set has, and 0 for the others.">
        <?replies NumbersReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="members" id="3" description="The members.">
            <data name="member" id="4" type="varBytes" description="One member."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The set."/>
    </sbe:message>

    <sbe:message name="Smembers" id="325" semanticType="smembers" sinceVersion="2"
                 description="Replies MembersReply with every member, in no order.">
        <?replies MembersReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The set."/>
    </sbe:message>

    <sbe:message name="Sscan" id="326" semanticType="sscan" sinceVersion="2"
                 description="Visits a plain set page by page. A member that is present during the whole scan is returned at least once. Replies MemberPageReply with one page and the next cursor.">
        <?replies MemberPageReply?>
        <?keys key?>
        <?defaults cursor=0 pageSize=100 pattern=*?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="cursor" id="3" type="uint64" description="0 at first, then the cursor of the last page."/>
        <field name="pageSize" id="4" type="uint64" description="About how many to visit, at least 1."/>
        <data name="key" id="2" type="varBytes" description="The set."/>
        <data name="pattern" id="5" type="varBytes" description="A glob that results must match; * for all."/>
    </sbe:message>

    <sbe:message name="Spop" id="327" semanticType="spop" sinceVersion="2"
                 description="Removes members picked at random. Replies MembersReply with the members.">
        <?replies MembersReply?>
        <?replies BytesReply NullReply when take=null?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="3" type="uint64" presence="optional" description="The maximum number to remove. If it is null, one is removed, and the reply is BytesReply or NullReply."/>
        <data name="key" id="2" type="varBytes" description="The set."/>
    </sbe:message>

    <sbe:message name="Srandmember" id="328" semanticType="srandmember" sinceVersion="2"
                 description="Picks members of a plain set at random. Replies MembersReply with the members.">
        <?replies MembersReply?>
        <?replies BytesReply NullReply when take=null?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="3" type="int64" presence="optional" description="How many to pick; a negative number allows repeats. If it is null, one is picked, and the reply is BytesReply or NullReply."/>
        <data name="key" id="2" type="varBytes" description="The set."/>
    </sbe:message>

    <sbe:message name="Smove" id="329" semanticType="smove" sinceVersion="2"
                 description="Moves a member to another plain set. Replies IntegerReply with 1 if the source had it, and 0 if not.">
        <?replies IntegerReply?>
        <?keys destination key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The source set."/>
        <data name="destination" id="3" type="varBytes" description="The destination."/>
        <data name="member" id="4" type="varBytes" description="The member."/>
    </sbe:message>

    <sbe:message name="Scombine" id="330" semanticType="sunion" sinceVersion="2"
                 description="Replies MembersReply with a union, intersection or difference of plain sets, in no order.">
        <?replies MembersReply?>
        <?keys keys?>
        <?required operation?>
        <?selectors operation?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="operation" id="2" type="Operation" description="Which members the result has."/>
        <group name="keys" id="3" description="The keys.">
            <data name="key" id="4" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="ScombineStore" id="331" semanticType="sunionstore" sinceVersion="2"
                 description="Stores a union, intersection or difference of plain sets. Replies IntegerReply with its size.">
        <?replies IntegerReply?>
        <?keys destination keys?>
        <?required operation?>
        <?selectors operation?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="operation" id="2" type="Operation" description="Which members the result has."/>
        <group name="keys" id="4" description="The keys.">
            <data name="key" id="5" type="varBytes" description="One key."/>
        </group>
        <data name="destination" id="3" type="varBytes" description="The key to replace."/>
    </sbe:message>

    <sbe:message name="Sintercard" id="332" semanticType="sintercard" sinceVersion="2"
                 description="Replies IntegerReply with the size of an intersection of plain sets.">
        <?replies IntegerReply?>
        <?keys keys?>
        <?defaults stopAt=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="stopAt" id="4" type="uint64" description="Stop counting here; 0 for no limit."/>
        <group name="keys" id="2" description="The keys.">
            <data name="key" id="3" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <!-- Lists -->

    <sbe:message name="Lpush" id="340" semanticType="lpush" sinceVersion="2"
                 description="Adds elements at the head of a list, one after another. Replies IntegerReply with its length.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores elements?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="ifPresent" id="5" type="Flag" description="Do nothing if the list is missing."/>
        <group name="elements" id="3" description="The elements.">
            <data name="element" id="4" type="varBytes" description="One element."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Rpush" id="341" semanticType="rpush" sinceVersion="2"
                 description="Adds elements at the tail of a list, one after another. Replies IntegerReply with its length.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores elements?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="ifPresent" id="5" type="Flag" description="Do nothing if the list is missing."/>
        <group name="elements" id="3" description="The elements.">
            <data name="element" id="4" type="varBytes" description="One element."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Lpop" id="342" semanticType="lpop" sinceVersion="2"
                 description="Takes elements from the head of a list. Replies MembersReply with the elements, or NullReply if the list is missing.">
        <?replies MembersReply NullReply?>
        <?replies BytesReply NullReply when take=null?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="3" type="uint64" presence="optional" description="The maximum number to remove. If it is null, one is removed, and the reply is BytesReply."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Rpop" id="343" semanticType="rpop" sinceVersion="2"
                 description="Takes elements from the tail of a list. Replies MembersReply with the elements, or NullReply if the list is missing.">
        <?replies MembersReply NullReply?>
        <?replies BytesReply NullReply when take=null?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="3" type="uint64" presence="optional" description="The maximum number to remove. If it is null, one is removed, and the reply is BytesReply."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Lmpop" id="344" semanticType="lmpop" sinceVersion="2"
                 description="Pops from the first of the lists that has elements. Replies ListPoppedReply with that key and the elements, or NullReply if all are empty.">
        <?replies ListPoppedReply NullReply?>
        <?keys keys?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="side" id="4" type="Side" description="The end to take from."/>
        <field name="take" id="5" type="uint64" presence="optional" description="The maximum number to remove, at least 1; null for one."/>
        <field name="blockMs" id="6" type="uint64" presence="optional" description="How long to wait for an element. 0 waits for ever, and null does not wait."/>
        <group name="keys" id="2" description="The keys.">
            <data name="key" id="3" type="varBytes" description="One key."/>
        </group>
    </sbe:message>

    <sbe:message name="Lmove" id="345" semanticType="lmove" sinceVersion="2"
                 description="Moves an element from one end of a list to an end of the same list or another. Replies BytesReply with the element, or NullReply if there is none.">
        <?replies BytesReply NullReply?>
        <?keys destination key?>
        <?required fromSide toSide?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="fromSide" id="4" type="Side" description="The end of the source to take from."/>
        <field name="toSide" id="5" type="Side" description="The end of the destination to add to."/>
        <field name="blockMs" id="6" type="uint64" presence="optional" description="How long to wait for an element. 0 waits for ever, and null does not wait."/>
        <data name="key" id="2" type="varBytes" description="The source list."/>
        <data name="destination" id="3" type="varBytes" description="The destination."/>
    </sbe:message>

    <sbe:message name="Llen" id="346" semanticType="llen" sinceVersion="2"
                 description="Replies IntegerReply with the number of elements.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Lrange" id="347" semanticType="lrange" sinceVersion="2"
                 description="Replies MembersReply with a range of elements.">
        <?replies MembersReply?>
        <?keys key?>
        <?defaults start=0 stop=-1?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="3" type="int64" description="The first index, from 0; negative ones count from the tail."/>
        <field name="stop" id="4" type="int64" description="The last index, included."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Lindex" id="348" semanticType="lindex" sinceVersion="2"
                 description="Replies BytesReply with the element at an index, or NullReply if there is none.">
        <?replies BytesReply NullReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="place" id="3" type="int64" description="Its index, from 0; negative ones count from the tail."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Lset" id="349" semanticType="lset" sinceVersion="2"
                 description="Replaces an element. Replies OkReply.">
        <?replies OkReply?>
        <?keys key?>
        <?stores element?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="place" id="3" type="int64" description="Its index, from 0; negative ones count from the tail."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
        <data name="element" id="4" type="varBytes" description="The new element."/>
    </sbe:message>

    <sbe:message name="Linsert" id="350" semanticType="linsert" sinceVersion="2"
                 description="Adds an element beside the first that equals the pivot. Replies IntegerReply with the length, -1 if there is no such pivot, or 0 if the list is missing.">
        <?replies IntegerReply?>
        <?keys key?>
        <?stores element?>
        <?required side?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="side" id="3" type="Side" description="Left for before the pivot, Right for after it."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
        <data name="pivot" id="4" type="varBytes" description="The element to look for."/>
        <data name="element" id="5" type="varBytes" description="The new element."/>
    </sbe:message>

    <sbe:message name="Lrem" id="351" semanticType="lrem" sinceVersion="2"
                 description="Removes elements that equal a given one. Replies IntegerReply with their number.">
        <?replies IntegerReply?>
        <?keys key?>
        <?defaults take=0?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="4" type="int64" description="The maximum number to remove, from the head, or from the tail if it is negative; 0 for all."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
        <data name="element" id="3" type="varBytes" description="The element to look for."/>
    </sbe:message>

    <sbe:message name="Ltrim" id="352" semanticType="ltrim" sinceVersion="2"
                 description="Keeps only a range of elements. Replies OkReply.">
        <?replies OkReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="start" id="3" type="int64" description="The first index, from 0; negative ones count from the tail."/>
        <field name="stop" id="4" type="int64" description="The last index, included."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
    </sbe:message>

    <sbe:message name="Lpos" id="353" semanticType="lpos" sinceVersion="2"
                 description="Finds the elements that equal a given one. Replies NumbersReply with their indexes.">
        <?replies NumbersReply?>
        <?replies IntegerReply NullReply when take=null?>
        <?keys key?>
        <?defaults rank=1 searchAtMost=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="rank" id="4" type="int64" description="Which match comes first, from 1; if negative, the search starts at the tail."/>
        <field name="take" id="5" type="uint64" presence="optional" description="The maximum number of matches; 0 for all. If it is null, the reply is IntegerReply for one match, or NullReply."/>
        <field name="searchAtMost" id="6" type="uint64" description="The maximum number of elements to compare; 0 for all."/>
        <data name="key" id="2" type="varBytes" description="The list."/>
        <data name="element" id="3" type="varBytes" description="The element to look for."/>
    </sbe:message>

    <!-- Streams -->

    <sbe:message name="Xadd" id="360" semanticType="xadd" sinceVersion="2"
                 description="Appends an entry to a stream, and then trims the stream. Replies StreamIdReply with the entry's id, or NullReply if ifPresent is set and the stream is missing.">
        <?replies StreamIdReply NullReply?>
        <?keys key?>
        <?stores fields.name fields.value?>
        <?defaults ms=0 sequence=0 minMs=0 minSequence=0?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="idChoice" id="6" type="IdChoice" description="How the entry gets its id, which must be above every id that the stream has had."/>
        <field name="ms" id="7" type="uint64" description="The id's time, in Unix milliseconds."/>
        <field name="sequence" id="8" type="uint64" description="The id's sequence number within that millisecond."/>
        <field name="ifPresent" id="9" type="Flag" description="Do nothing if the stream is missing."/>
        <field name="maxLength" id="10" type="uint64" presence="optional" description="Remove the oldest entries beyond this many; null for no limit."/>
        <field name="minMs" id="11" type="uint64" description="Remove the entries whose id is below minMs-minSequence."/>
        <field name="minSequence" id="12" type="uint64" description="The sequence number of that id."/>
        <field name="trimAtMost" id="13" type="uint64" presence="optional" description="The maximum number of entries to remove; null for no limit."/>
        <group name="fields" id="3" semanticType="Pair" description="The entry's fields, at least one.">
            <data name="name" id="4" type="varBytes" description="The field name."/>
            <data name="value" id="5" type="varBytes" description="Its value."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The stream."/>
    </sbe:message>

    <sbe:message name="Xtrim" id="361" semanticType="xtrim" sinceVersion="2"
                 description="Removes a stream's oldest entries. Replies IntegerReply with their number.">
        <?replies IntegerReply?>
        <?keys key?>
        <?defaults minMs=0 minSequence=0?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="maxLength" id="3" type="uint64" presence="optional" description="Remove the oldest entries beyond this many; null for no limit."/>
        <field name="minMs" id="4" type="uint64" description="Remove the entries whose id is below minMs-minSequence."/>
        <field name="minSequence" id="5" type="uint64" description="The sequence number of that id."/>
        <field name="trimAtMost" id="6" type="uint64" presence="optional" description="The maximum number of entries to remove; null for no limit."/>
        <data name="key" id="2" type="varBytes" description="The stream."/>
    </sbe:message>

    <sbe:message name="Xdel" id="362" semanticType="xdel" sinceVersion="2"
                 description="Removes entries of a stream. Replies IntegerReply with the number that existed.">
        <?replies IntegerReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <group name="ids" id="3" semanticType="StreamId" description="The entries.">
            <field name="ms" id="4" type="uint64" description="The id's time, in Unix milliseconds."/>
            <field name="sequence" id="5" type="uint64" description="The id's sequence number within that millisecond."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The stream."/>
    </sbe:message>

    <sbe:message name="Xsetid" id="363" semanticType="xsetid" sinceVersion="2"
                 description="Sets the id that a stream's new entries must be above. Replies OkReply.">
        <?replies OkReply?>
        <?keys key?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="ms" id="3" type="uint64" description="The id's time, in Unix milliseconds."/>
        <field name="sequence" id="4" type="uint64" description="The id's sequence number within that millisecond."/>
        <field name="create" id="5" type="Flag" description="Make an empty stream if the key is missing."/>
        <data name="key" id="2" type="varBytes" description="The stream."/>
    </sbe:message>

    <sbe:message name="Xlen" id="364" semanticType="xlen" sinceVersion="2"
                 description="Replies IntegerReply with the number of entries.">
        <?replies IntegerReply?>
        <?keys key?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The stream."/>
    </sbe:message>

    <sbe:message name="Xrange" id="365" semanticType="xrange" sinceVersion="2"
                 description="Replies StreamEntriesReply with the entries between two ids, both included.">
        <?replies StreamEntriesReply?>
        <?keys key?>
        <?defaults minMs=0 minSequence=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="minMs" id="3" type="uint64" description="The lowest id's time."/>
        <field name="minSequence" id="4" type="uint64" description="The lowest id's sequence number."/>
        <field name="maxMs" id="5" type="uint64" presence="optional" description="The highest id's time; null for any."/>
        <field name="maxSequence" id="6" type="uint64" presence="optional" description="The highest id's sequence number; null for any."/>
        <field name="order" id="7" type="Order" description="Ascending is oldest first."/>
        <field name="take" id="8" type="uint64" presence="optional" description="The maximum number to read; null for all."/>
        <data name="key" id="2" type="varBytes" description="The stream."/>
    </sbe:message>

    <sbe:message name="Xread" id="366" semanticType="xread" sinceVersion="2"
                 description="Replies StreamsReply with the later entries of some streams, or NullReply if there are none.">
        <?replies StreamsReply NullReply?>
        <?keys streams.key?>
        <?defaults streams.ms=0 streams.sequence=0?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="take" id="7" type="uint64" presence="optional" description="The maximum number to read from each stream, at least 1; null for all."/>
        <field name="blockMs" id="8" type="uint64" presence="optional" description="How long to wait for an entry. 0 waits for ever, and null does not wait."/>
        <group name="streams" id="2" semanticType="StreamPosition" description="The streams, at least one.">
            <field name="ms" id="4" type="uint64" description="The id's time, in Unix milliseconds."/>
            <field name="sequence" id="5" type="uint64" description="The id's sequence number within that millisecond."/>
            <field name="origin" id="6" type="StreamOrigin" description="Where to start."/>
            <data name="key" id="3" type="varBytes" description="The stream."/>
        </group>
    </sbe:message>

    <!-- Publish and subscribe -->

    <sbe:message name="Publish" id="180" semanticType="publish" sinceVersion="2"
                 description="Sends a message to a channel's subscribers, once the writes before it are committed. Replies IntegerReply with the number of subscriptions on this node that get it.">
        <?replies IntegerReply?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="channel" id="2" type="varBytes" description="The channel."/>
        <data name="payload" id="3" type="varBytes" description="The message."/>
    </sbe:message>

    <sbe:message name="Subscribe" id="181" semanticType="subscribe" sinceVersion="2"
                 description="Subscribes to channels or patterns. The server then pushes their messages. Replies IntegerReply with the number of this connection's subscriptions.">
        <?replies IntegerReply?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="arePatterns" id="4" type="Flag" description="The channels are glob patterns, which stand for all channels that match."/>
        <group name="channels" id="2" description="The channels, or the patterns.">
            <data name="channel" id="3" type="varBytes" description="One of them."/>
        </group>
    </sbe:message>

    <sbe:message name="Unsubscribe" id="182" semanticType="unsubscribe" sinceVersion="2"
                 description="Unsubscribes from channels or patterns, or from all of that kind if none is named. Replies IntegerReply with the number of subscriptions that are left.">
        <?replies IntegerReply?>
        <?defaults channels=?>
        <?stateful?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="arePatterns" id="4" type="Flag" description="The channels are glob patterns that were subscribed to."/>
        <group name="channels" id="2" description="The channels, or the patterns.">
            <data name="channel" id="3" type="varBytes" description="One of them."/>
        </group>
    </sbe:message>

    <!-- Cluster -->

    <sbe:message name="SlotMap" id="160" semanticType="cluster"
                 description="Asks which nodes of a cluster hold which hash slots. Replies SlotMapReply with the nodes of each range of slots.">
        <?replies SlotMapReply?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="WaitForReplicas" id="161" semanticType="wait" sinceVersion="2"
                 description="Waits until some replicas hold all writes so far. Replies IntegerReply with the number that do.">
        <?replies IntegerReply?>
        <?defaults blockMs=0?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <field name="replicas" id="2" type="uint64" description="How many to wait for."/>
        <field name="blockMs" id="3" type="uint64" description="How long to wait. 0 waits for ever."/>
    </sbe:message>

    <!-- Exports and digests -->

    <sbe:message name="ExportAll" id="170" semanticType="sync" sinceVersion="2"
                 description="Captures all of this server's data as a snapshot file, for ExportPart to fetch. Replies IntegerReply with the file's size, once every write in it is committed.">
        <?replies IntegerReply?>
        <?internal?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="ExportKey" id="171" semanticType="sync" sinceVersion="2"
                 description="Captures one key as ExportAll does all. If the key is missing, the file has no keys. Replies IntegerReply with the file's size.">
        <?replies IntegerReply?>
        <?keys key?>
        <?internal?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
        <data name="key" id="2" type="varBytes" description="The key."/>
    </sbe:message>

    <sbe:message name="ExportPart" id="172" semanticType="sync" sinceVersion="2"
                 description="Replies BytesReply with the next part of this connection's export. All parts but the last have the same size, and the last ends the export.">
        <?replies BytesReply?>
        <?internal?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <sbe:message name="Digest" id="173" semanticType="zl.digest" sinceVersion="2"
                 description="Computes a digest of all of this server's data at one moment, while other requests go on. Replies DigestReply with the digest and the log sequence number of that moment.">
        <?replies DigestReply?>
        <?repeatable?>
        <field name="correlationId" id="1" type="uint64" description="Echoed by the reply."/>
    </sbe:message>

    <!-- Replies. Any request may get ErrorReply, and changes nothing if it does. -->

    <sbe:message name="OkReply" id="1000" semanticType="reply"
                 description="The request succeeded.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
    </sbe:message>

    <sbe:message name="ErrorReply" id="1001" semanticType="reply"
                 description="The request was refused.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="code" id="2" type="ErrorCode" description="The kind of error."/>
        <data name="text" id="3" type="varBytes" description="What went wrong, in UTF-8, for people."/>
    </sbe:message>

    <sbe:message name="NullReply" id="1002" semanticType="reply"
                 description="The key, member or other result is missing.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
    </sbe:message>

    <sbe:message name="HelloReply" id="1003" semanticType="reply"
                 description="The connection is ready.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="schemaVersion" id="2" type="uint16" description="The lower of the two sides' versions."/>
        <field name="clientId" id="3" type="uint64" description="The id in CLIENT LIST."/>
        <data name="serverVersion" id="4" type="varBytes" description="The release of the server."/>
    </sbe:message>

    <sbe:message name="StatusReply" id="1004" semanticType="reply"
                 description="A short status text, such as the name of a type.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <data name="text" id="2" type="varBytes" description="The text."/>
    </sbe:message>

    <sbe:message name="IntegerReply" id="1005" semanticType="reply"
                 description="A count, rank or other integer.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="value" id="2" type="int64" description="The integer."/>
    </sbe:message>

    <sbe:message name="ScoreReply" id="1006" semanticType="reply"
                 description="One score.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="score" id="2" type="Score" description="The score."/>
        <field name="scoreInteger" id="3" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
    </sbe:message>

    <sbe:message name="BytesReply" id="1007" semanticType="reply"
                 description="One member or string.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <data name="value" id="2" type="varBytes" description="The bytes."/>
    </sbe:message>

    <sbe:message name="RankReply" id="1008" semanticType="reply"
                 description="A rank with its score.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="rank" id="2" type="uint64" description="The rank, from 0."/>
        <field name="score" id="3" type="Score" description="The score."/>
        <field name="scoreInteger" id="4" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
    </sbe:message>

    <sbe:message name="ScoresReply" id="1009" semanticType="reply"
                 description="One score for each member asked.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="scores" id="2" description="The scores.">
            <field name="score" id="3" type="double" presence="optional" semanticType="Score" description="Null for a missing member."/>
            <field name="scoreInteger" id="4" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
        </group>
    </sbe:message>

    <sbe:message name="ValuesReply" id="1010" semanticType="reply"
                 description="One value for each key or field asked.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="values" id="2" semanticType="Lookup" description="The values.">
            <field name="found" id="3" type="Flag" description="Whether it exists."/>
            <data name="value" id="4" type="varBytes" description="Empty if it does not."/>
        </group>
    </sbe:message>

    <sbe:message name="PairsReply" id="1011" semanticType="reply"
                 description="The fields of a hash.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="pairs" id="2" semanticType="Pair" description="Fields with their values.">
            <data name="name" id="3" type="varBytes" description="The field name."/>
            <data name="value" id="4" type="varBytes" description="Its value."/>
        </group>
    </sbe:message>

    <sbe:message name="MembersReply" id="1012" semanticType="reply"
                 description="Members or keys.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="members" id="2" description="The members.">
            <data name="member" id="3" type="varBytes" description="One member."/>
        </group>
    </sbe:message>

    <sbe:message name="EntriesReply" id="1013" semanticType="reply"
                 description="Members with their scores.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="entries" id="2" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="3" type="Score" description="The score."/>
            <field name="scoreInteger" id="5" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="4" type="varBytes" description="The member."/>
        </group>
    </sbe:message>

    <sbe:message name="MemberPageReply" id="1014" semanticType="reply"
                 description="One page of a scan.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="cursor" id="2" type="uint64" description="The cursor for the next page; 0 when the scan is complete."/>
        <group name="members" id="3" description="The members.">
            <data name="member" id="4" type="varBytes" description="One member."/>
        </group>
    </sbe:message>

    <sbe:message name="EntryPageReply" id="1015" semanticType="reply"
                 description="One page of a scan, with scores.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="cursor" id="2" type="uint64" description="The cursor for the next page; 0 when the scan is complete."/>
        <group name="entries" id="3" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="4" type="Score" description="The score."/>
            <field name="scoreInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="5" type="varBytes" description="The member."/>
        </group>
    </sbe:message>

    <sbe:message name="PoppedReply" id="1016" semanticType="reply"
                 description="Entries taken from one of several sets.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="entries" id="2" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="3" type="Score" description="The score."/>
            <field name="scoreInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="4" type="varBytes" description="The member."/>
        </group>
        <data name="key" id="5" type="varBytes" description="The set that they came from."/>
    </sbe:message>

    <sbe:message name="AroundReply" id="1017" semanticType="reply"
                 description="A member and its neighbours.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="firstPosition" id="2" type="uint64" description="The position of the first entry."/>
        <group name="entries" id="3" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="4" type="Score" description="The score."/>
            <field name="scoreInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="5" type="varBytes" description="The member."/>
        </group>
    </sbe:message>

    <sbe:message name="StandingsReply" id="1018" semanticType="reply"
                 description="One standing for each member asked.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="standings" id="2" semanticType="Standing" description="The standings.">
            <field name="position" id="3" type="uint64" description="Its place, from 0; 0 for a missing member."/>
            <field name="sharedRank" id="4" type="uint64" description="How many scores are strictly better; 0 for a missing member."/>
            <field name="score" id="5" type="double" presence="optional" semanticType="Score" description="Null for a missing member."/>
            <field name="scoreInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
        </group>
    </sbe:message>

    <sbe:message name="StatsReply" id="1019" semanticType="reply"
                 description="Statistics of a score range.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="size" id="2" type="uint64" description="The number of scores."/>
        <field name="sum" id="3" type="double" description="Their sum; NaN if both infinities are among them."/>
        <field name="lowest" id="4" type="double" presence="optional" semanticType="Score" description="Null for an empty range."/>
        <field name="highest" id="5" type="double" presence="optional" semanticType="Score" description="Null for an empty range."/>
        <field name="lowestInteger" id="8" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of lowest, which holds it as an exact integer."/>
        <field name="highestInteger" id="9" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of highest, which holds it as an exact integer."/>
        <group name="quantiles" id="6" description="One for each fraction asked.">
            <field name="score" id="7" type="double" presence="optional" semanticType="Score" description="The score at ceil(fraction * size), at least the first; null for an empty range."/>
            <field name="scoreInteger" id="10" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
        </group>
    </sbe:message>

    <sbe:message name="QueuedReply" id="1020" semanticType="reply"
                 description="The request will run at Exec.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
    </sbe:message>

    <sbe:message name="ExecReply" id="1021" semanticType="reply"
                 description="The transaction ran. Its replies follow, each with the correlation id of its request.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="replies" id="2" type="uint64" description="How many follow."/>
    </sbe:message>

    <sbe:message name="ValueReply" id="1022" semanticType="reply"
                 description="A tree of values, parents before their children.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="nodes" id="2" semanticType="Node" description="The nodes.">
            <field name="kind" id="3" type="ValueKind" description="Its type."/>
            <field name="integer" id="4" type="int64" description="An integer, or the size of a collection."/>
            <field name="real" id="5" type="double" description="A double."/>
            <data name="bytes" id="6" type="varBytes" description="Bytes or text."/>
        </group>
    </sbe:message>

    <sbe:message name="WatchPush" id="1023" semanticType="reply"
                 description="The current first entries of a watched set. It carries the correlation id of its Zwatch, and may arrive between any two replies.">
        <?push zl.watch key sequence entries?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="sequence" id="2" type="uint64" description="Counts this watch's pushes, from 1."/>
        <group name="entries" id="3" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="4" type="Score" description="The score."/>
            <field name="scoreInteger" id="7" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="5" type="varBytes" description="The member."/>
        </group>
        <data name="key" id="6" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="RedirectReply" id="1024" semanticType="reply"
                 description="The request did not run, because another node of the cluster serves its keys. It is the equivalent of the error Moved.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="slot" id="2" type="uint16" description="The hash slot of the keys."/>
        <data name="address" id="3" type="varBytes" description="HOST:PORT of that node's SBE port."/>
    </sbe:message>

    <sbe:message name="SlotMapReply" id="1025" semanticType="reply"
                 description="Which nodes hold which hash slots.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="holders" id="2" semanticType="SlotHolder" description="For each range of slots its primary, then its in-sync replicas.">
            <field name="firstSlot" id="3" type="uint16" description="The first slot of the range."/>
            <field name="lastSlot" id="4" type="uint16" description="The last slot of the range."/>
            <field name="isPrimary" id="5" type="Flag" description="Whether the node takes writes."/>
            <data name="address" id="6" type="varBytes" description="HOST:PORT of its SBE port."/>
        </group>
    </sbe:message>

    <sbe:message name="LeasesReply" id="1026" semanticType="reply" sinceVersion="2"
                 description="The entries that were leased.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="leases" id="2" semanticType="Lease" description="A leased entry.">
            <field name="dueMs" id="4" type="Score" description="The score that it had: when it came due."/>
            <field name="token" id="5" type="uint64" semanticType="Token" description="An opaque token to pass to Zack or Zretry."/>
            <field name="dueMsInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of dueMs, which holds it as an exact integer."/>
            <data name="member" id="3" type="varBytes" description="The member."/>
        </group>
    </sbe:message>

    <sbe:message name="TokenReply" id="1027" semanticType="reply" sinceVersion="2"
                 description="The token of a renewed lease.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="token" id="2" type="uint64" semanticType="Token" description="The opaque token to pass to Zack or Zretry from now on."/>
    </sbe:message>

    <sbe:message name="DigestReply" id="1028" semanticType="reply" sinceVersion="2"
                 description="A digest of the data. Nodes of one shard have the same one at the same sequence.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="sequence" id="2" type="uint64" description="The last log record that it includes; 0 on a server that has no log."/>
        <data name="digest" id="3" type="varBytes" description="32 hexadecimal digits."/>
    </sbe:message>

    <sbe:message name="ExpiriesReply" id="1029" semanticType="reply" sinceVersion="2"
                 description="For each member asked, its expiry or a result code. The request's description explains the numbers.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="values" id="2" description="The integers.">
            <field name="value" id="3" type="int64" description="One of them."/>
        </group>
    </sbe:message>

    <sbe:message name="ScoresAndValuesReply" id="1030" semanticType="reply" sinceVersion="2"
                 description="The score and the value of each member asked.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="entries" id="2" semanticType="ScoreAndValue" description="A score and a value; both are null for a missing member.">
            <field name="score" id="3" type="double" semanticType="Score" presence="optional" description="The score."/>
            <field name="value" id="4" type="double" presence="optional" description="The value."/>
            <field name="scoreInteger" id="5" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
        </group>
    </sbe:message>

    <sbe:message name="ValuedEntriesReply" id="1031" semanticType="reply" sinceVersion="2"
                 description="Entries with their values.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="entries" id="2" semanticType="ValuedEntry" description="An entry with its value.">
            <field name="score" id="4" type="Score" description="The score."/>
            <field name="value" id="5" type="double" description="The value."/>
            <field name="scoreInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="3" type="varBytes" description="The member."/>
        </group>
    </sbe:message>

    <sbe:message name="LevelsReply" id="1032" semanticType="reply" sinceVersion="2"
                 description="Distinct scores, in order.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="levels" id="2" semanticType="Level" description="The entries that share a score.">
            <field name="score" id="3" type="Score" description="The score."/>
            <field name="size" id="4" type="uint64" description="How many entries have it."/>
            <field name="total" id="5" type="double" description="The sum of their values."/>
            <field name="scoreInteger" id="6" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
        </group>
    </sbe:message>

    <sbe:message name="FillsReply" id="1033" semanticType="reply" sinceVersion="2"
                 description="What a Ztake or a ZtakeOrRest took, in the order taken.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="unfilled" id="2" type="uint64" description="The part of the quantity that was not taken."/>
        <group name="fills" id="3" semanticType="Fill" description="What was taken from one entry.">
            <field name="score" id="5" type="Score" description="The score."/>
            <field name="taken" id="6" type="uint64" description="How much was taken."/>
            <field name="left" id="7" type="uint64" description="The value that the entry keeps; at 0 it was removed."/>
            <field name="scoreInteger" id="8" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="4" type="varBytes" description="The member."/>
        </group>
    </sbe:message>

    <sbe:message name="BucketsReply" id="1034" semanticType="reply" sinceVersion="2"
                 description="Statistics for each interval, ascending.">
        <?divides quantiles buckets?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="buckets" id="2" semanticType="Bucket" description="An interval that has entries.">
            <field name="start" id="3" type="Score" description="Where it starts."/>
            <field name="size" id="4" type="uint64" description="How many entries it has."/>
            <field name="sum" id="5" type="double" description="The sum of their scores or values."/>
            <field name="lowest" id="6" type="Score" description="The least."/>
            <field name="highest" id="7" type="Score" description="The greatest."/>
            <field name="startInteger" id="10" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of start, which holds it as an exact integer."/>
            <field name="lowestInteger" id="11" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of lowest, which holds it as an exact integer."/>
            <field name="highestInteger" id="12" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of highest, which holds it as an exact integer."/>
        </group>
        <group name="quantiles" id="8" description="The quantiles asked for: all those of the first bucket, then of the next.">
            <field name="quantile" id="9" type="Score" description="One quantile."/>
            <field name="quantileInteger" id="13" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of quantile, which holds it as an exact integer."/>
        </group>
    </sbe:message>

    <sbe:message name="MovedReply" id="1035" semanticType="reply" sinceVersion="2"
                 description="The entries that moved.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="entries" id="2" semanticType="Entry" description="Members with their scores, in order.">
            <field name="score" id="4" type="Score" description="The score."/>
            <field name="scoreInteger" id="5" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="3" type="varBytes" description="The member."/>
        </group>
    </sbe:message>

    <sbe:message name="FeedResetPush" id="1036" semanticType="reply" sinceVersion="2"
                 description="The client must empty its copy of this key. The key's content follows as changes. It carries the correlation id of its Zfeed, and may arrive between any two replies.">
        <?push zl.reset key?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <data name="key" id="2" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="FeedChangesPush" id="1037" semanticType="reply" sinceVersion="2"
                 description="Changes to one key, in order. It carries the correlation id of its Zfeed, and may arrive between any two replies.">
        <?push zl.changes key changes?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="kind" id="3" type="SetKind" description="The kind of the set."/>
        <group name="changes" id="4" semanticType="FeedChange" description="An entry after a change. Score and value are null if it was removed.">
            <field name="score" id="6" type="double" semanticType="Score" presence="optional" description="The score."/>
            <field name="value" id="7" type="double" presence="optional" description="The value."/>
            <field name="scoreInteger" id="8" type="int64" presence="optional" semanticType="Twin" sinceVersion="2" description="The twin of score, which holds it as an exact integer."/>
            <data name="member" id="5" type="varBytes" description="The member."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The sorted set."/>
    </sbe:message>

    <sbe:message name="FeedPositionPush" id="1038" semanticType="reply" sinceVersion="2"
                 description="The client's copies now equal the keys as of one committed moment. It carries the correlation id of its Zfeed, and may arrive between any two replies.">
        <?push zl.position position?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <data name="position" id="2" type="varBytes" description="An opaque position from which Zfeed can resume."/>
    </sbe:message>

    <sbe:message name="RingReply" id="1039" semanticType="reply" sinceVersion="2"
                 description="The ring is ready to be opened. docs/ring.md has the steps.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="schemaVersion" id="2" type="uint16" description="The lower of the two sides' versions."/>
        <field name="clientId" id="3" type="uint64" description="The id in CLIENT LIST."/>
        <field name="nonce" id="4" type="uint64" description="A random number that is also in the mapped file, so that the client can verify it."/>
        <data name="path" id="5" type="varBytes" description="The file to map."/>
    </sbe:message>

    <sbe:message name="MessagePush" id="1040" semanticType="reply" sinceVersion="2"
                 description="A published message. It may arrive between any two replies.">
        <?push message pattern channel payload?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the latest Subscribe that named the channel or the pattern."/>
        <data name="pattern" id="2" type="varBytes" description="The pattern that matched; empty for a subscription to the channel itself."/>
        <data name="channel" id="3" type="varBytes" description="The channel."/>
        <data name="payload" id="4" type="varBytes" description="The message."/>
    </sbe:message>

    <sbe:message name="NumbersReply" id="1041" semanticType="reply" sinceVersion="2"
                 description="Several integers.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="values" id="2" description="The integers.">
            <field name="value" id="3" type="int64" presence="optional" description="One integer; null for an operation of Bitfield that failed."/>
        </group>
    </sbe:message>

    <sbe:message name="PairPageReply" id="1042" semanticType="reply" sinceVersion="2"
                 description="One page of a hash's scan.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="cursor" id="2" type="uint64" description="The cursor for the next page; 0 when the scan is complete."/>
        <group name="pairs" id="3" semanticType="Pair" description="Fields with their values.">
            <data name="name" id="4" type="varBytes" description="The field name."/>
            <data name="value" id="5" type="varBytes" description="Its value."/>
        </group>
    </sbe:message>

    <sbe:message name="SampleReply" id="1043" semanticType="reply" sinceVersion="2"
                 description="Fields of a hash that were picked at random, and may repeat.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="fields" id="2" semanticType="HashField" description="Fields with their values.">
            <data name="name" id="3" type="varBytes" description="The field name."/>
            <data name="value" id="4" type="varBytes" description="Its value."/>
        </group>
    </sbe:message>

    <sbe:message name="ListPoppedReply" id="1044" semanticType="reply" sinceVersion="2"
                 description="Elements taken from one of several lists.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="elements" id="3" description="The elements, in the order taken.">
            <data name="element" id="4" type="varBytes" description="One element."/>
        </group>
        <data name="key" id="2" type="varBytes" description="The list that they came from."/>
    </sbe:message>

    <sbe:message name="StreamIdReply" id="1045" semanticType="reply" sinceVersion="2"
                 description="The id of a new stream entry.">
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <field name="ms" id="2" type="uint64" description="The id's time, in Unix milliseconds."/>
        <field name="sequence" id="3" type="uint64" description="The id's sequence number within that millisecond."/>
    </sbe:message>

    <sbe:message name="StreamEntriesReply" id="1046" semanticType="reply" sinceVersion="2"
                 description="Entries of a stream.">
        <?counts fields entries.fieldCount?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="entries" id="2" semanticType="StreamEntry" description="An entry of a stream.">
            <field name="ms" id="3" type="uint64" description="The id's time, in Unix milliseconds."/>
            <field name="sequence" id="4" type="uint64" description="The id's sequence number within that millisecond."/>
            <field name="fieldCount" id="5" type="uint64" description="How many of the fields belong to this entry."/>
        </group>
        <group name="fields" id="6" semanticType="Pair" description="The fields of the first entry, then those of the next.">
            <data name="name" id="7" type="varBytes" description="The field name."/>
            <data name="value" id="8" type="varBytes" description="Its value."/>
        </group>
    </sbe:message>

    <sbe:message name="StreamsReply" id="1047" semanticType="reply" sinceVersion="2"
                 description="Entries of several streams, in the order asked.">
        <?counts fields entries.fieldCount?>
        <field name="correlationId" id="1" type="uint64" description="The correlation id of the request."/>
        <group name="entries" id="2" semanticType="KeyedStreamEntry" description="An entry, with the stream that has it.">
            <field name="ms" id="4" type="uint64" description="The id's time, in Unix milliseconds."/>
            <field name="sequence" id="5" type="uint64" description="The id's sequence number within that millisecond."/>
            <field name="fieldCount" id="6" type="uint64" description="How many of the fields belong to this entry."/>
            <data name="key" id="3" type="varBytes" description="The stream."/>
        </group>
        <group name="fields" id="7" semanticType="Pair" description="The fields of the first entry, then those of the next.">
            <data name="name" id="8" type="varBytes" description="The field name."/>
            <data name="value" id="9" type="varBytes" description="Its value."/>
        </group>
    </sbe:message>

    <!-- Replication. Only the nodes of a cluster send these, to each other; their semanticType is "replication". -->

    <sbe:message name="Follow" id="200" semanticType="replication"
                 description="Between servers: a replica's first message, in place of Hello. The primary replies Lead or ErrorReply.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="epoch" id="2" type="uint64" description="The epoch whose primary the replica looks for."/>
        <field name="sequence" id="3" type="uint64" description="The last record in its log."/>
        <field name="reignId" id="4" type="uint64" description="The reign, or term of one primary, in which that record was written; 0 if unknown."/>
        <field name="durability" id="5" type="uint16" description="What its Ack promises: 0 memory, 1 written, 2 on disk."/>
        <field name="shard" id="6" type="uint16" description="Its shard."/>
        <data name="clusterId" id="7" type="varBytes" description="The id of its cluster."/>
        <data name="nodeId" id="8" type="varBytes" description="Its own id."/>
        <data name="password" id="9" type="varBytes" description="Empty if the primary has none."/>
    </sbe:message>

    <sbe:message name="Lead" id="201" semanticType="replication"
                 description="Between servers: accepts a replica. LogRecords follow, after SnapshotParts if it cannot resume.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="resumes" id="2" type="Flag" description="Whether the replica keeps its data."/>
        <group name="reigns" id="3" semanticType="Reign" description="Who wrote the primary's log, oldest first.">
            <field name="reignId" id="4" type="uint64" description="Drawn at random when a node becomes primary."/>
            <field name="after" id="5" type="uint64" description="The last record before the reign."/>
        </group>
    </sbe:message>

    <sbe:message name="SnapshotPart" id="202" semanticType="replication"
                 description="Between servers: the next piece of a snapshot file.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <data name="bytes" id="2" type="varBytes" description="Empty at the end of the file."/>
    </sbe:message>

    <sbe:message name="LogRecord" id="203" semanticType="replication"
                 description="Between servers: the next record of the primary's log.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="sequence" id="2" type="uint64" description="Its number."/>
        <field name="timeMs" id="3" type="int64" description="The Unix time that its writes saw."/>
        <data name="frames" id="4" type="varBytes" description="Its writes, as frames of this schema."/>
    </sbe:message>

    <sbe:message name="Heartbeat" id="204" semanticType="replication"
                 description="Between servers: tells a replica that its primary is there, with nothing to send yet.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="probe" id="2" type="uint64" presence="optional" sinceVersion="2" description="Asks the replica for a promise not to take over. It is a reading of the primary's clock."/>
    </sbe:message>

    <sbe:message name="Ack" id="205" semanticType="replication"
                 description="Between servers: tells a primary what its replica holds.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="sequence" id="2" type="uint64" description="The last record that is as safe as the replica's durability makes it."/>
        <field name="promise" id="3" type="uint64" presence="optional" sinceVersion="2" description="The latest probe that it has answered with a promise."/>
    </sbe:message>

    <sbe:message name="Visit" id="206" semanticType="replication" sinceVersion="2"
                 description="Between servers: the first message on a link that carries Relay messages or a move of slots. The reply is OkReply or ErrorReply.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="attempt" id="2" type="int64" description="The revision in etcd that began the move; 0 on a link for Relays."/>
        <data name="clusterId" id="3" type="varBytes" description="The id of the sender's cluster."/>
        <data name="password" id="4" type="varBytes" description="As in Follow."/>
    </sbe:message>

    <sbe:message name="Relay" id="207" semanticType="replication" sinceVersion="2"
                 description="Between servers: a message that was published on the sender, for the receiver's subscribers.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <data name="channel" id="2" type="varBytes" description="Its channel."/>
        <data name="payload" id="3" type="varBytes" description="Its content."/>
    </sbe:message>

    <sbe:message name="EndOfTail" id="208" semanticType="replication" sinceVersion="2"
                 description="Between servers: in a move of slots, asks for an Ack once the target's shard safely holds all that was sent.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="isLast" id="2" type="Flag" description="Whether the source has stopped serving the slots."/>
    </sbe:message>

    <sbe:message name="Adopt" id="209" semanticType="replication" sinceVersion="2"
                 description="Only in a log, as a whole record: loads keys that moved from another shard, out of a snapshot that is stored in numbered strings.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="parts" id="2" type="uint64" description="The number of those strings; 0 says that no more keys will be taken."/>
        <group name="names" id="3" description="The keys to take.">
            <data name="name" id="4" type="varBytes" description="One key."/>
        </group>
        <data name="prefix" id="5" type="varBytes" description="The common prefix of those strings' keys."/>
    </sbe:message>

    <sbe:message name="TokenBase" id="210" semanticType="replication" sinceVersion="2"
                 description="Only in a log, first in its record: the writes ran on another shard, and give out the lease tokens that they did there.">
        <field name="correlationId" id="1" type="uint64" description="Always 0."/>
        <field name="lastToken" id="2" type="uint64" description="The last token that the other shard had given out before them."/>
    </sbe:message>
</sbe:messageSchema>
