//! What generators need to know about a message and SBE cannot say. It stands in the message as processing
//! instructions, which sbe-tool and its XSD ignore. The head of the schema describes them.

use roxmltree::Node;

/// One message's annotations. Members are named as in the schema, a group's as `group.member`.
#[derive(Debug, Default)]
pub struct Annotations {
    /// Its replies in each case. One of them has no condition.
    pub replies: Vec<Replies>,
    /// The members that are keys, a destination first.
    pub keys: Vec<String>,
    /// The members that are channels of publish and subscribe.
    pub channels: Vec<String>,
    /// The members that may become data.
    pub stores: Vec<String>,
    /// Each member with the value that it has unless the caller gives one.
    pub defaults: Vec<(String, String)>,
    /// The members that the caller must give, although their type implies a default.
    pub required: Vec<String>,
    /// The fields that choose what the request does, and so come before its lists.
    pub selectors: Vec<String>,
    /// Whether generated clients leave it out.
    pub is_internal: bool,
    /// Whether it changes nothing, so that a client may send it again.
    pub is_repeatable: bool,
    /// Whether it changes the state of its connection, which a client that reconnects must know.
    pub is_stateful: bool,
    /// For a reply that comes unasked, its name in RESP3 and the members that follow that.
    pub push: Option<(String, Vec<String>)>,
    /// A group, and another whose entries each own an equal share of it.
    pub divides: Option<(String, String)>,
    /// Pairs of a group and a count field of another group, whose entries each own that many of its entries.
    pub counts: Vec<(String, String)>,
}

/// The messages that may answer a request.
#[derive(Debug)]
pub struct Replies {
    /// Their names; none for a reply of any kind.
    pub names: Vec<String>,
    /// A field and the value that it must have: a value of its enum, or `null`.
    pub when: Option<(String, String)>,
}

fn assignment(word: &str) -> Result<(String, String), String> {
    let (name, value) = word.split_once('=').ok_or_else(|| format!("'{word}' is not name=value"))?;
    Ok((name.to_owned(), value.to_owned()))
}

fn first_and_rest(text: &str) -> Result<(String, String), String> {
    let (first, rest) = text.split_once(' ').ok_or_else(|| format!("'{text}' needs a second word"))?;
    Ok((first.to_owned(), rest.to_owned()))
}

impl Annotations {
    /// Reads the instructions among a message's children.
    pub fn parse(message: Node) -> Result<Self, String> {
        let mut all = Self::default();
        for instruction in message.children().filter_map(|child| child.pi()) {
            let text = instruction.value.unwrap_or_default();
            let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
            match instruction.target {
                "replies" => {
                    let (names, when) = text.split_once(" when ").map_or((text, None), |(a, b)| (a, Some(b)));
                    all.replies
                        .push(Replies { names: words(names), when: when.map(assignment).transpose()? });
                }
                "keys" => all.keys = words(text),
                "channels" => all.channels = words(text),
                "stores" => all.stores = words(text),
                "defaults" => {
                    all.defaults = text.split_whitespace().map(assignment).collect::<Result<_, _>>()?
                }
                "required" => all.required = words(text),
                "selectors" => all.selectors = words(text),
                "internal" => all.is_internal = true,
                "repeatable" => all.is_repeatable = true,
                "stateful" => all.is_stateful = true,
                "push" => all.push = Some(first_and_rest(text).map(|(name, rest)| (name, words(&rest)))?),
                "divides" => all.divides = Some(first_and_rest(text)?),
                "counts" => all.counts.push(first_and_rest(text)?),
                other => return Err(format!("there is no annotation '{other}'")),
            }
        }
        Ok(all)
    }

    /// The replies when a field has a value, or with `None` when no case applies.
    pub fn replies_when(&self, case: Option<(&str, &str)>) -> Option<&[String]> {
        let is_wanted =
            |replies: &&Replies| replies.when.as_ref().map(|(a, b)| (a.as_str(), b.as_str())) == case;
        self.replies.iter().find(is_wanted).map(|replies| &replies.names[..])
    }

    /// Every member that an annotation names.
    pub fn members(&self) -> impl Iterator<Item = &String> {
        let cases = self.replies.iter().filter_map(|replies| replies.when.as_ref());
        let assigned = self.defaults.iter().chain(cases).map(|(name, _)| name);
        let pushed = self.push.iter().flat_map(|(_, members)| members);
        let divided = self.divides.iter().chain(&self.counts).flat_map(|(shared, owners)| [shared, owners]);
        let listed = [&self.keys, &self.channels, &self.stores, &self.required, &self.selectors];
        listed.into_iter().flatten().chain(assigned).chain(pushed).chain(divided)
    }
}
