//! The schema may only change in ways that version-1 clients, and logs of version-1 requests, survive.

use roxmltree::{Document, Node};
use zedline::sbe::SCHEMA_XML;

use crate::VERSION_1;

/// Attributes that say nothing about the bytes.
const COMMENTARY: [&str; 4] = ["description", "deprecated", "semanticType", "version"];

/// What `xml` breaks of version 1.
fn breakages(xml: &str) -> Vec<String> {
    let (old, new) = (Document::parse(VERSION_1).unwrap(), Document::parse(xml).unwrap());
    let mut found = Vec::new();
    compare(old.root_element(), new.root_element(), &mut found);
    found
}

fn compare(old: Node, new: Node, found: &mut Vec<String>) {
    if layout(old) != layout(new) {
        found.push(format!("{} changed", path(old)));
    }
    for (index, old_child) in elements(old).enumerate() {
        let Some(new_child) = counterpart(old_child, new) else {
            found.push(format!("{} was removed", path(old_child)));
            continue;
        };
        compare(old_child, new_child, found);
        let mut surviving = elements(new).filter(|child| counterpart(*child, old).is_some());
        if is_sequence(old)
            && elements(old).count() <= surviving.clone().count()
            && surviving.nth(index) != Some(new_child)
        {
            found.push(format!("{} moved", path(old_child)));
        }
    }
    let additions = elements(new).filter(|child| counterpart(*child, old).is_none());
    found.extend(additions.filter_map(|added| Some(format!("{} {}", path(added), objection(added, old)?))));
}

/// Why an element cannot be added to `old_parent`.
fn objection(added: Node, old_parent: Node) -> Option<&'static str> {
    let number = |node: Node, name| node.attribute(name).map_or(0, |text| text.parse::<u16>().unwrap());
    let versions = 2..=number(added.document().root_element(), "version");
    let siblings = added.next_siblings().filter(|node| node.has_tag_name("field"));
    let is_in_reply = added.ancestors().any(|node| node.attribute("semanticType") == Some("reply"));
    match added.tag_name().name() {
        "message" | "validValue" if elements(old_parent).any(|old| wire_id(old) == wire_id(added)) => {
            Some("reuses a number")
        }
        _ if !is_sequence(old_parent) => None,
        "field" if siblings.clone().any(|next| counterpart(next, old_parent).is_some()) => {
            Some("is not after the other fields")
        }
        "field" if !versions.contains(&number(added, "sinceVersion")) => {
            Some("needs a later schema version in sinceVersion")
        }
        "field" if !is_in_reply && added.attribute("presence") != Some("optional") => {
            Some("must be optional, since old clients and logs lack it")
        }
        "field" => None,
        _ => Some("is not a fixed field, so old decoders cannot pass over it"),
    }
}

fn elements<'a>(node: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> + Clone {
    node.children().filter(Node::is_element)
}

fn counterpart<'a>(node: Node, parent: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    elements(parent)
        .find(|each| each.tag_name() == node.tag_name() && each.attribute("name") == node.attribute("name"))
}

/// Whether its children follow each other on the wire.
fn is_sequence(node: Node) -> bool {
    matches!(node.tag_name().name(), "message" | "group" | "composite")
}

/// A message's template id, or an enum value's byte.
fn wire_id<'a>(node: Node<'a, 'a>) -> &'a str {
    node.attribute("id").or(node.text()).unwrap_or_default().trim()
}

fn layout<'a>(node: Node<'a, 'a>) -> Vec<(&'a str, &'a str)> {
    let attributes = node.attributes().map(|each| (each.name(), each.value()));
    let mut layout: Vec<_> = attributes.filter(|(name, _)| !COMMENTARY.contains(name)).collect();
    layout.push(("", wire_id(node)));
    layout.sort_unstable();
    layout
}

fn path(node: Node) -> String {
    let mut names: Vec<&str> = node.ancestors().filter_map(|each| each.attribute("name")).collect();
    names.reverse();
    if names.is_empty() { "the schema".to_owned() } else { names.join(".") }
}

/// What version 1 breaks of itself once it is version 2 and the first `from` after `anchor` is `to`.
fn edit(anchor: &str, from: &str, to: &str) -> Vec<String> {
    let (before, after) = VERSION_1.split_at(VERSION_1.find(anchor).unwrap());
    assert!(after.contains(from), "{from}");
    breakages(&(before.to_owned() + &after.replacen(from, to, 1)).replace(r#"version="1""#, r#"version="2""#))
}

const OPTIONAL: &str = r#"<field name="new" id="99" type="uint64" presence="optional" sinceVersion="2"/>"#;
const REQUIRED: &str = r#"<field name="new" id="99" type="uint64" sinceVersion="2"/>"#;

#[test]
fn the_schema_keeps_version_1_working() {
    assert_eq!(breakages(SCHEMA_XML), [""; 0], "docs/protocol.md says how the schema may change");
}

#[test]
fn harmless_edits_pass() {
    let edits = [
        (r#""Zadd""#, "<group", format!("{OPTIONAL}<group")),
        (r#""Zadd""#, "<data", format!("{OPTIONAL}<data")),
        (r#""EntriesReply""#, "<data", format!("{REQUIRED}<data")),
        (r#""Zadd""#, r#"id="40""#, r#"id="40" description="Reworded.""#.to_owned()),
        (r#""ErrorCode""#, "</enum>", r#"<validValue name="New">200</validValue></enum>"#.to_owned()),
        ("<types>", "</types>", r#"</types><sbe:message name="New" id="900"/>"#.to_owned()),
    ];
    for (anchor, from, to) in edits {
        assert_eq!(edit(anchor, from, &to), [""; 0], "{to}");
    }
}

#[test]
fn breaking_edits_are_caught() {
    let catches = |anchor: &str, from: &str, to: &str, expected: &str| {
        let found = edit(&format!("{anchor:?}"), from, to);
        assert!(found.iter().any(|breakage| breakage.starts_with(expected)), "{expected}: {found:?}");
    };
    catches("zedline_sbe", "23116", "23117", "the schema changed");
    catches("zedline_sbe", "littleEndian", "bigEndian", "the schema changed");
    catches("varBytes", "uint32", "uint16", "varBytes.length changed");
    catches("Score", "double", "float", "Score changed");
    catches(
        "messageHeader",
        "</composite>",
        r#"<type name="new"/></composite>"#,
        "messageHeader.new is not a fixed",
    );
    catches("Descending", ">1<", ">2<", "Order.Descending changed");
    catches("Order", r#"<validValue name="Descending">1</validValue>"#, "", "Order.Descending was removed");
    catches(
        "Order",
        "</enum>",
        r#"<validValue name="New">1</validValue></enum>"#,
        "Order.New reuses a number",
    );
    catches("Zadd", r#"id="40""#, r#"id="39""#, "Zadd changed");
    catches("Zadd", r#"id="40""#, r#"id="40" blockLength="16""#, "Zadd changed");
    catches("Zadd", "Zadd", "Zput", "Zadd was removed");
    catches("Zadd", "Zadd", "Zput", "Zput reuses a number");
    catches("Zadd", "countChanged", "countMoved", "Zadd.countChanged was removed");
    catches("Zadd", r#"type="Score""#, r#"type="int64""#, "Zadd.entries.score changed");
    catches("Zpop", r#" presence="optional""#, "", "Zpop.take changed");
    catches("Zadd", "<field", &format!("{OPTIONAL}<field"), "Zadd.new is not after");
    catches("Zadd", "<group", &format!("{REQUIRED}<group"), "Zadd.new must be optional");
    catches(
        "Zadd",
        "<group",
        &(OPTIONAL.replace(r#" sinceVersion="2""#, "") + "<group"),
        "Zadd.new needs a later",
    );
    catches("Zadd", "<group", &(OPTIONAL.replace(r#""2""#, r#""3""#) + "<group"), "Zadd.new needs a later");
    catches(
        "Ping",
        "</sbe:",
        r#"<data name="new" sinceVersion="2"/></sbe:"#,
        "Ping.new is not a fixed field",
    );

    let (key, member) =
        (r#"<data name="key" id="2" type="varBytes"/>"#, r#"<data name="member" id="3" type="varBytes"/>"#);
    catches("Zscore", &format!("{key}\n    {member}"), &format!("{member}{key}"), "Zscore.key moved");
}
