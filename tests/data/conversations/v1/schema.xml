<?xml version="1.0" encoding="UTF-8"?>
<sbe:messageSchema xmlns:sbe="http://fixprotocol.io/2016/sbe" package="zedline_sbe" id="23116" version="1"
           byteOrder="littleEndian">
  <types>
    <composite name="messageHeader">
      <type name="blockLength" primitiveType="uint16"/>
      <type name="templateId" primitiveType="uint16"/>
      <type name="schemaId" primitiveType="uint16"/>
      <type name="version" primitiveType="uint16"/>
    </composite>
    <composite name="groupSizeEncoding">
      <type name="blockLength" primitiveType="uint16"/>
      <type name="numInGroup" primitiveType="uint32" maxValue="2147483647"/>
    </composite>
    <composite name="varBytes">
      <type name="length" primitiveType="uint32" maxValue="2147483647"/>
      <type name="varData" primitiveType="uint8" length="0"/>
    </composite>
    <type name="Score" primitiveType="double"/>
    <enum name="Flag" encodingType="uint8">
      <validValue name="No">0</validValue>
      <validValue name="Yes">1</validValue>
    </enum>
    <enum name="Order" encodingType="uint8">
      <validValue name="Ascending">0</validValue>
      <validValue name="Descending">1</validValue>
    </enum>
    <enum name="End" encodingType="uint8">
      <validValue name="Lowest">0</validValue>
      <validValue name="Highest">1</validValue>
    </enum>
    <enum name="Condition" encodingType="uint8">
      <validValue name="Always">0</validValue>
      <validValue name="IfAbsent">1</validValue>
      <validValue name="IfPresent">2</validValue>
      <validValue name="IfGreater">3</validValue>
      <validValue name="IfLess">4</validValue>
      <validValue name="IfPresentAndGreater">5</validValue>
      <validValue name="IfPresentAndLess">6</validValue>
    </enum>
    <enum name="LexKind" encodingType="uint8">
      <validValue name="Inclusive">0</validValue>
      <validValue name="Exclusive">1</validValue>
      <validValue name="Lowest">2</validValue>
      <validValue name="Highest">3</validValue>
    </enum>
    <enum name="Operation" encodingType="uint8">
      <validValue name="Union">0</validValue>
      <validValue name="Intersection">1</validValue>
      <validValue name="Difference">2</validValue>
    </enum>
    <enum name="Aggregate" encodingType="uint8">
      <validValue name="Sum">0</validValue>
      <validValue name="Min">1</validValue>
      <validValue name="Max">2</validValue>
      <validValue name="Count">3</validValue>
    </enum>
    <enum name="TimeKind" encodingType="uint8">
      <validValue name="InMilliseconds">0</validValue>
      <validValue name="InSeconds">1</validValue>
      <validValue name="AtMilliseconds">2</validValue>
      <validValue name="AtSeconds">3</validValue>
    </enum>
    <enum name="SetCondition" encodingType="uint8">
      <validValue name="Always">0</validValue>
      <validValue name="IfAbsent">1</validValue>
      <validValue name="IfPresent">2</validValue>
      <validValue name="IfEqual">3</validValue>
      <validValue name="IfNotEqual">4</validValue>
      <validValue name="IfDigestEqual">5</validValue>
      <validValue name="IfDigestNotEqual">6</validValue>
    </enum>
    <enum name="SetAnswer" encodingType="uint8">
      <validValue name="Status">0</validValue>
      <validValue name="Previous">1</validValue>
      <validValue name="Stored">2</validValue>
    </enum>
    <enum name="Topic" encodingType="uint8">
      <validValue name="Info">0</validValue>
      <validValue name="Client">1</validValue>
      <validValue name="Command">2</validValue>
      <validValue name="Config">3</validValue>
      <validValue name="Slowlog">4</validValue>
      <validValue name="Script">5</validValue>
      <validValue name="Memory">6</validValue>
      <validValue name="Object">7</validValue>
      <validValue name="Time">8</validValue>
      <validValue name="Save">9</validValue>
      <validValue name="Bgsave">10</validValue>
      <validValue name="Lastsave">11</validValue>
      <validValue name="Shutdown">12</validValue>
      <validValue name="Cluster">13</validValue>
    </enum>
    <enum name="ErrorCode" encodingType="uint8">
      <validValue name="Invalid">0</validValue>
      <validValue name="UnknownCommand">1</validValue>
      <validValue name="WrongType">2</validValue>
      <validValue name="Limit">3</validValue>
      <validValue name="OutOfMemory">4</validValue>
      <validValue name="Protocol">5</validValue>
      <validValue name="NoAuth">6</validValue>
      <validValue name="WrongPassword">7</validValue>
      <validValue name="UnsupportedVersion">8</validValue>
      <validValue name="TransactionAborted">9</validValue>
      <validValue name="NoScript">10</validValue>
      <validValue name="NotBusy">11</validValue>
      <validValue name="Script">12</validValue>
      <validValue name="Storage">13</validValue>
      <validValue name="ReadOnly">14</validValue>
      <validValue name="Moved">15</validValue>
      <validValue name="CrossSlot">16</validValue>
      <validValue name="ClusterDown">17</validValue>
      <validValue name="Loading">18</validValue>
    </enum>
    <enum name="ValueKind" encodingType="uint8">
      <validValue name="Nil">0</validValue>
      <validValue name="Integer">1</validValue>
      <validValue name="Real">2</validValue>
      <validValue name="Truth">3</validValue>
      <validValue name="Bytes">4</validValue>
      <validValue name="Status">5</validValue>
      <validValue name="Error">6</validValue>
      <validValue name="Text">7</validValue>
      <validValue name="Array">8</validValue>
      <validValue name="Set">9</validValue>
      <validValue name="Map">10</validValue>
    </enum>
  </types>
  <sbe:message name="Hello" id="1" semanticType="hello">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="user" id="2" type="varBytes"/>
    <data name="password" id="3" type="varBytes"/>
    <data name="clientName" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Ping" id="2" semanticType="ping">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Echo" id="3" semanticType="echo">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="payload" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Quit" id="4" semanticType="quit">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Reset" id="5" semanticType="reset">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Auth" id="6" semanticType="auth">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="user" id="2" type="varBytes"/>
    <data name="password" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ReplicaReads" id="7" semanticType="readonly">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="allow" id="2" type="Flag"/>
  </sbe:message>
  <sbe:message name="Operate" id="8" semanticType="operate">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="topic" id="2" type="Topic"/>
    <group name="arguments" id="3">
      <data name="argument" id="4" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="RingHello" id="9" semanticType="hello">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="user" id="2" type="varBytes"/>
    <data name="password" id="3" type="varBytes"/>
    <data name="clientName" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Multi" id="20" semanticType="multi">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Exec" id="21" semanticType="exec">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Discard" id="22" semanticType="discard">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Watch" id="23" semanticType="watch">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="keys" id="2">
      <data name="key" id="3" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="Unwatch" id="24" semanticType="unwatch">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Eval" id="25" semanticType="eval">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="byDigest" id="2" type="Flag"/>
    <field name="readOnly" id="3" type="Flag"/>
    <group name="keys" id="4">
      <data name="key" id="5" type="varBytes"/>
    </group>
    <group name="arguments" id="6">
      <data name="argument" id="7" type="varBytes"/>
    </group>
    <data name="script" id="8" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zadd" id="40" semanticType="zadd">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="condition" id="2" type="Condition"/>
    <field name="countChanged" id="3" type="Flag"/>
    <group name="entries" id="4" semanticType="Entry">
      <field name="score" id="5" type="Score"/>
      <data name="member" id="6" type="varBytes"/>
    </group>
    <data name="key" id="7" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zincrby" id="41" semanticType="zincrby">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="increment" id="2" type="Score"/>
    <field name="condition" id="3" type="Condition"/>
    <data name="key" id="4" type="varBytes"/>
    <data name="member" id="5" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zrem" id="42" semanticType="zrem">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="members" id="2">
      <data name="member" id="3" type="varBytes"/>
    </group>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZremRangeByRank" id="43" semanticType="zremrangebyrank">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="start" id="2" type="int64"/>
    <field name="stop" id="3" type="int64"/>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZremRangeByScore" id="44" semanticType="zremrangebyscore">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="min" id="2" type="Score"/>
    <field name="max" id="3" type="Score"/>
    <field name="minExclusive" id="4" type="Flag"/>
    <field name="maxExclusive" id="5" type="Flag"/>
    <data name="key" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZremRangeByLex" id="45" semanticType="zremrangebylex">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="minKind" id="2" type="LexKind"/>
    <field name="maxKind" id="3" type="LexKind"/>
    <data name="key" id="4" type="varBytes"/>
    <data name="min" id="5" type="varBytes"/>
    <data name="max" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zpop" id="46" semanticType="zpopmin">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="end" id="2" type="End"/>
    <field name="take" id="3" type="uint64" presence="optional"/>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zmpop" id="47" semanticType="zmpop">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="end" id="2" type="End"/>
    <field name="take" id="3" type="uint64" presence="optional"/>
    <field name="blockMs" id="4" type="uint64" presence="optional"/>
    <group name="keys" id="5">
      <data name="key" id="6" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="Zwindow" id="48" semanticType="goblin.zwindow">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="now" id="2" type="Score"/>
    <field name="window" id="3" type="Score"/>
    <field name="capacity" id="4" type="uint64"/>
    <data name="key" id="5" type="varBytes"/>
    <data name="member" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zoptimize" id="49" semanticType="goblin.optimize">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="density" id="2" type="double" presence="optional" semanticType="Score"/>
    <data name="key" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZaddCapped" id="50" semanticType="zl.addcapped">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="keep" id="2" type="End"/>
    <field name="cap" id="3" type="uint64"/>
    <field name="condition" id="4" type="Condition"/>
    <group name="entries" id="5" semanticType="Entry">
      <field name="score" id="6" type="Score"/>
      <data name="member" id="7" type="varBytes"/>
    </group>
    <data name="key" id="8" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZpopByScore" id="51" semanticType="zl.pop">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="end" id="2" type="End"/>
    <field name="min" id="3" type="Score"/>
    <field name="max" id="4" type="Score"/>
    <field name="minExclusive" id="5" type="Flag"/>
    <field name="maxExclusive" id="6" type="Flag"/>
    <field name="take" id="7" type="uint64"/>
    <data name="key" id="8" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZpopDue" id="52" semanticType="zl.popdue">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="take" id="2" type="uint64"/>
    <field name="leaseMs" id="3" type="uint64" presence="optional"/>
    <field name="blockMs" id="4" type="uint64" presence="optional"/>
    <data name="key" id="5" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zcard" id="70" semanticType="zcard">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zscore" id="71" semanticType="zscore">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
    <data name="member" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zmscore" id="72" semanticType="zmscore">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="members" id="2">
      <data name="member" id="3" type="varBytes"/>
    </group>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zrank" id="73" semanticType="zrank">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="order" id="2" type="Order"/>
    <field name="withScore" id="3" type="Flag"/>
    <data name="key" id="4" type="varBytes"/>
    <data name="member" id="5" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zcount" id="74" semanticType="zcount">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="min" id="2" type="Score"/>
    <field name="max" id="3" type="Score"/>
    <field name="minExclusive" id="4" type="Flag"/>
    <field name="maxExclusive" id="5" type="Flag"/>
    <data name="key" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zlexcount" id="75" semanticType="zlexcount">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="minKind" id="2" type="LexKind"/>
    <field name="maxKind" id="3" type="LexKind"/>
    <data name="key" id="4" type="varBytes"/>
    <data name="min" id="5" type="varBytes"/>
    <data name="max" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZrangeByRank" id="76" semanticType="zrange">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="start" id="2" type="int64"/>
    <field name="stop" id="3" type="int64"/>
    <field name="order" id="4" type="Order"/>
    <field name="withScores" id="5" type="Flag"/>
    <data name="key" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZrangeByScore" id="77" semanticType="zrangebyscore">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="min" id="2" type="Score"/>
    <field name="max" id="3" type="Score"/>
    <field name="minExclusive" id="4" type="Flag"/>
    <field name="maxExclusive" id="5" type="Flag"/>
    <field name="order" id="6" type="Order"/>
    <field name="skipFirst" id="7" type="uint64"/>
    <field name="take" id="8" type="uint64" presence="optional"/>
    <field name="withScores" id="9" type="Flag"/>
    <data name="key" id="10" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZrangeByLex" id="78" semanticType="zrangebylex">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="minKind" id="2" type="LexKind"/>
    <field name="maxKind" id="3" type="LexKind"/>
    <field name="order" id="4" type="Order"/>
    <field name="skipFirst" id="5" type="uint64"/>
    <field name="take" id="6" type="uint64" presence="optional"/>
    <field name="withScores" id="7" type="Flag"/>
    <data name="key" id="8" type="varBytes"/>
    <data name="min" id="9" type="varBytes"/>
    <data name="max" id="10" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zrandmember" id="79" semanticType="zrandmember">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="take" id="2" type="int64" presence="optional"/>
    <field name="withScores" id="3" type="Flag"/>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zscan" id="80" semanticType="zscan">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="cursor" id="2" type="uint64"/>
    <field name="pageSize" id="3" type="uint64"/>
    <field name="withScores" id="4" type="Flag"/>
    <data name="key" id="5" type="varBytes"/>
    <data name="pattern" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zmemory" id="81" semanticType="goblin.memory">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zstandings" id="82" semanticType="zl.rank">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="order" id="2" type="Order"/>
    <group name="members" id="3">
      <data name="member" id="4" type="varBytes"/>
    </group>
    <data name="key" id="5" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zaround" id="83" semanticType="zl.around">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="order" id="2" type="Order"/>
    <field name="before" id="3" type="uint64"/>
    <field name="after" id="4" type="uint64"/>
    <data name="key" id="5" type="varBytes"/>
    <data name="member" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zstats" id="84" semanticType="zl.stats">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="min" id="2" type="Score"/>
    <field name="max" id="3" type="Score"/>
    <field name="minExclusive" id="4" type="Flag"/>
    <field name="maxExclusive" id="5" type="Flag"/>
    <group name="quantiles" id="6">
      <field name="fraction" id="7" type="Score"/>
    </group>
    <data name="key" id="8" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zwatch" id="85" semanticType="zl.watch">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="order" id="2" type="Order"/>
    <field name="take" id="3" type="uint64"/>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zunwatch" id="86" semanticType="zl.unwatch">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zcombine" id="100" semanticType="zunion">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="operation" id="2" type="Operation"/>
    <field name="aggregate" id="3" type="Aggregate"/>
    <field name="withScores" id="4" type="Flag"/>
    <group name="sources" id="5" semanticType="Source">
      <field name="weight" id="6" type="Score"/>
      <data name="key" id="7" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="ZcombineStore" id="101" semanticType="zunionstore">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="operation" id="2" type="Operation"/>
    <field name="aggregate" id="3" type="Aggregate"/>
    <group name="sources" id="4" semanticType="Source">
      <field name="weight" id="5" type="Score"/>
      <data name="key" id="6" type="varBytes"/>
    </group>
    <data name="destination" id="7" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Zintercard" id="102" semanticType="zintercard">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="stopAt" id="2" type="uint64"/>
    <group name="keys" id="3">
      <data name="key" id="4" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="ZrangeStoreByRank" id="103" semanticType="zrangestore">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="start" id="2" type="int64"/>
    <field name="stop" id="3" type="int64"/>
    <field name="order" id="4" type="Order"/>
    <data name="destination" id="5" type="varBytes"/>
    <data name="key" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZrangeStoreByScore" id="104" semanticType="zrangestore">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="min" id="2" type="Score"/>
    <field name="max" id="3" type="Score"/>
    <field name="minExclusive" id="4" type="Flag"/>
    <field name="maxExclusive" id="5" type="Flag"/>
    <field name="order" id="6" type="Order"/>
    <field name="skipFirst" id="7" type="uint64"/>
    <field name="take" id="8" type="uint64" presence="optional"/>
    <data name="destination" id="9" type="varBytes"/>
    <data name="key" id="10" type="varBytes"/>
  </sbe:message>
  <sbe:message name="ZrangeStoreByLex" id="105" semanticType="zrangestore">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="minKind" id="2" type="LexKind"/>
    <field name="maxKind" id="3" type="LexKind"/>
    <field name="order" id="4" type="Order"/>
    <field name="skipFirst" id="5" type="uint64"/>
    <field name="take" id="6" type="uint64" presence="optional"/>
    <data name="destination" id="7" type="varBytes"/>
    <data name="key" id="8" type="varBytes"/>
    <data name="min" id="9" type="varBytes"/>
    <data name="max" id="10" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Del" id="120" semanticType="del">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="keys" id="2">
      <data name="key" id="3" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="Exists" id="121" semanticType="exists">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="keys" id="2">
      <data name="key" id="3" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="KeyType" id="122" semanticType="type">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Rename" id="123" semanticType="rename">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="ifAbsent" id="2" type="Flag"/>
    <data name="key" id="3" type="varBytes"/>
    <data name="destination" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="CopyKey" id="124" semanticType="copy">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="replace" id="2" type="Flag"/>
    <data name="key" id="3" type="varBytes"/>
    <data name="destination" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Scan" id="125" semanticType="scan">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="cursor" id="2" type="uint64"/>
    <field name="pageSize" id="3" type="uint64"/>
    <data name="pattern" id="4" type="varBytes"/>
    <data name="typeName" id="5" type="varBytes"/>
  </sbe:message>
  <sbe:message name="MatchKeys" id="126" semanticType="keys">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="pattern" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Dbsize" id="127" semanticType="dbsize">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Flush" id="128" semanticType="flushall">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="Expire" id="129" semanticType="pexpire">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="time" id="2" type="int64"/>
    <field name="timeKind" id="3" type="TimeKind"/>
    <field name="condition" id="4" type="Condition"/>
    <data name="key" id="5" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Ttl" id="130" semanticType="pttl">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="timeKind" id="2" type="TimeKind"/>
    <data name="key" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Persist" id="131" semanticType="persist">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Set" id="140" semanticType="set">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="time" id="2" type="int64" presence="optional"/>
    <field name="timeKind" id="3" type="TimeKind"/>
    <field name="keepTtl" id="4" type="Flag"/>
    <field name="condition" id="5" type="SetCondition"/>
    <field name="answer" id="6" type="SetAnswer"/>
    <data name="key" id="7" type="varBytes"/>
    <data name="value" id="8" type="varBytes"/>
    <data name="expected" id="9" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Get" id="141" semanticType="get">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Mget" id="142" semanticType="mget">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="keys" id="2">
      <data name="key" id="3" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="Getdel" id="143" semanticType="getdel">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Incrby" id="144" semanticType="incrby">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="increment" id="2" type="int64"/>
    <data name="key" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hset" id="145" semanticType="hset">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="ifAbsent" id="2" type="Flag"/>
    <group name="pairs" id="3" semanticType="Pair">
      <data name="name" id="4" type="varBytes"/>
      <data name="value" id="5" type="varBytes"/>
    </group>
    <data name="key" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hget" id="146" semanticType="hget">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
    <data name="field" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hmget" id="147" semanticType="hmget">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="fields" id="2">
      <data name="name" id="3" type="varBytes"/>
    </group>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hdel" id="148" semanticType="hdel">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="fields" id="2">
      <data name="name" id="3" type="varBytes"/>
    </group>
    <data name="key" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hexists" id="149" semanticType="hexists">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
    <data name="field" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hlen" id="150" semanticType="hlen">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hgetall" id="151" semanticType="hgetall">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Hincrby" id="152" semanticType="hincrby">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="increment" id="2" type="int64"/>
    <data name="key" id="3" type="varBytes"/>
    <data name="field" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="Strlen" id="153" semanticType="strlen">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="key" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="SlotMap" id="160" semanticType="cluster">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="OkReply" id="1000" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="ErrorReply" id="1001" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="code" id="2" type="ErrorCode"/>
    <data name="text" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="NullReply" id="1002" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="HelloReply" id="1003" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="schemaVersion" id="2" type="uint16"/>
    <field name="clientId" id="3" type="uint64"/>
    <data name="serverVersion" id="4" type="varBytes"/>
  </sbe:message>
  <sbe:message name="StatusReply" id="1004" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="text" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="IntegerReply" id="1005" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="value" id="2" type="int64"/>
  </sbe:message>
  <sbe:message name="ScoreReply" id="1006" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="score" id="2" type="Score"/>
  </sbe:message>
  <sbe:message name="BytesReply" id="1007" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <data name="value" id="2" type="varBytes"/>
  </sbe:message>
  <sbe:message name="RankReply" id="1008" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="rank" id="2" type="uint64"/>
    <field name="score" id="3" type="Score"/>
  </sbe:message>
  <sbe:message name="ScoresReply" id="1009" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="scores" id="2">
      <field name="score" id="3" type="double" presence="optional" semanticType="Score"/>
    </group>
  </sbe:message>
  <sbe:message name="ValuesReply" id="1010" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="values" id="2" semanticType="Lookup">
      <field name="found" id="3" type="Flag"/>
      <data name="value" id="4" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="PairsReply" id="1011" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="pairs" id="2" semanticType="Pair">
      <data name="name" id="3" type="varBytes"/>
      <data name="value" id="4" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="MembersReply" id="1012" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="members" id="2">
      <data name="member" id="3" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="EntriesReply" id="1013" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="entries" id="2" semanticType="Entry">
      <field name="score" id="3" type="Score"/>
      <data name="member" id="4" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="MemberPageReply" id="1014" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="cursor" id="2" type="uint64"/>
    <group name="members" id="3">
      <data name="member" id="4" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="EntryPageReply" id="1015" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="cursor" id="2" type="uint64"/>
    <group name="entries" id="3" semanticType="Entry">
      <field name="score" id="4" type="Score"/>
      <data name="member" id="5" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="PoppedReply" id="1016" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="entries" id="2" semanticType="Entry">
      <field name="score" id="3" type="Score"/>
      <data name="member" id="4" type="varBytes"/>
    </group>
    <data name="key" id="5" type="varBytes"/>
  </sbe:message>
  <sbe:message name="AroundReply" id="1017" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="firstPosition" id="2" type="uint64"/>
    <group name="entries" id="3" semanticType="Entry">
      <field name="score" id="4" type="Score"/>
      <data name="member" id="5" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="StandingsReply" id="1018" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="standings" id="2" semanticType="Standing">
      <field name="position" id="3" type="uint64"/>
      <field name="sharedRank" id="4" type="uint64"/>
      <field name="score" id="5" type="double" presence="optional" semanticType="Score"/>
    </group>
  </sbe:message>
  <sbe:message name="StatsReply" id="1019" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="size" id="2" type="uint64"/>
    <field name="sum" id="3" type="double"/>
    <field name="lowest" id="4" type="double" presence="optional" semanticType="Score"/>
    <field name="highest" id="5" type="double" presence="optional" semanticType="Score"/>
    <group name="quantiles" id="6">
      <field name="score" id="7" type="double" presence="optional" semanticType="Score"/>
    </group>
  </sbe:message>
  <sbe:message name="QueuedReply" id="1020" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
  </sbe:message>
  <sbe:message name="ExecReply" id="1021" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="replies" id="2" type="uint64"/>
  </sbe:message>
  <sbe:message name="ValueReply" id="1022" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="nodes" id="2" semanticType="Node">
      <field name="kind" id="3" type="ValueKind"/>
      <field name="integer" id="4" type="int64"/>
      <field name="real" id="5" type="double"/>
      <data name="bytes" id="6" type="varBytes"/>
    </group>
  </sbe:message>
  <sbe:message name="WatchPush" id="1023" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="sequence" id="2" type="uint64"/>
    <group name="entries" id="3" semanticType="Entry">
      <field name="score" id="4" type="Score"/>
      <data name="member" id="5" type="varBytes"/>
    </group>
    <data name="key" id="6" type="varBytes"/>
  </sbe:message>
  <sbe:message name="RedirectReply" id="1024" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <field name="slot" id="2" type="uint16"/>
    <data name="address" id="3" type="varBytes"/>
  </sbe:message>
  <sbe:message name="SlotMapReply" id="1025" semanticType="reply">
    <field name="correlationId" id="1" type="uint64"/>
    <group name="holders" id="2" semanticType="SlotHolder">
      <field name="firstSlot" id="3" type="uint16"/>
      <field name="lastSlot" id="4" type="uint16"/>
      <field name="isPrimary" id="5" type="Flag"/>
      <data name="address" id="6" type="varBytes"/>
    </group>
  </sbe:message>
</sbe:messageSchema>
