//! Reading a users file.

use zedline::service::{Settings, Users};

use crate::harness::{Wire, World};

#[test]
fn a_file_is_read_as_people_save_it() {
    let text = "\u{feff}# The users.\r\n\r\n  USER\tdefault ON nopass allkeys allchannels allcommands \r\n\
        user ann on >first reset on >a#b sanitize-payload ~a:* %r~b %W~c resetchannels &d -@all +@READ -Debug \
        +client|no-evict +select|0 # reports\ruser bob";
    let mut world =
        World::with(Settings { users: Users::parse(text.as_bytes()).unwrap(), ..Settings::default() });
    let client = world.connect(Wire::Resp2);
    let ann = "user ann on #(redacted) ~a:* %R~b %W~c resetchannels &d -@all +@read -debug +client|no-evict +select|0";
    let listed = format!("[{ann} user bob off resetchannels -@all user default on nopass ~* &* +@all]");
    assert_eq!(world.run(client, "ACL LIST"), listed);
    world.check(client, "ACL USERS; AUTH ann a#b; SELECT 0 => [ann bob default]; OK; OK");
}

#[test]
fn a_flaw_is_named_by_its_place_and_shows_no_password() {
    for (line, complaint) in [
        ("user b on +flushal", "word 4 (+flushal): there is no such command or category"),
        ("user b -@dangerus", "word 3 (-@dangerus): there is no such command or category"),
        ("user b +config|sett", "word 3 (+config|sett): there is no such command or category"),
        ("user b +get|key", "word 3 (+get|key): there is no such command or category"),
        ("user b %X~a", "word 3 (%X~a): a key pattern starts with ~, %R~, %W~ or %RW~"),
        ("user b allkeys ~a", "word 4 (~a): all keys are allowed already: put `resetkeys` before it"),
        ("user b &* &a", "word 4 (&a): all channels are allowed already: put `resetchannels` before it"),
        ("user b (~a +get)", "word 3: selectors are not supported: make a user for each"),
        ("user b on sesame", "word 4: there is no such rule"),
        ("user b >open -sesame", "word 4: there is no such command or category"),
        ("user b <sesame", "word 3: the user has no such password"),
        ("user b #sesame", "word 3: a password's SHA-256 has 64 hexadecimal digits"),
        ("user b >", "word 3: a password cannot be empty"),
        ("user >sesame on", "the word after `user` must be a name, in UTF-8"),
        ("sesame", "it must start with `user` and a name"),
        ("user a", "an earlier line has the user a already"),
    ] {
        let flaw = Users::parse(format!("user a on\n\n{line}\n").as_bytes()).err();
        assert_eq!(flaw, Some(format!("line 3: {complaint}")));
    }
    let utf16: Vec<u8> = "\u{feff}user a on".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Users::parse(&utf16).err().unwrap(), "it is not plain text: save it as UTF-8");
    assert_eq!(Users::parse(b"# nobody\n").err().unwrap(), "it has no user");
}
