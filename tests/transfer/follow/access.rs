//! Users, passwords and TLS.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{Follower, Move, PEERS};
use crate::support::free_port;
use crate::{Site, assert_says};

#[test]
#[ignore = "needs Redis and Valkey"]
fn a_user_with_three_commands_is_enough_and_no_password_is_shown() {
    for peer in PEERS {
        let scene = Move::new(peer, "");
        scene.write(
            "SET a 1|ACL SETUSER mover on >sesame@1 +psync +replconf +info|ACL SETUSER blind on >sesame@1",
        );
        scene.write("CONFIG SET requirepass sesame2");
        fs::write(scene.site.path("secret"), "sesame@1\n").unwrap();
        for (login, flags, status, word) in [
            ("", "", 1, "needs a password"),
            ("mover:sesame3@", "", 1, "WRONGPASS"),
            ("blind:sesame@1@", "", 1, "+psync +replconf +info"),
            ("mover:sesame%4@", "", 1, "--follow takes"),
            ("", "--source-user mover --source-password-file secret", 0, "safe"),
            ("mover:sesame%401@", "", 0, "safe"),
            (":sesame2@", "", 0, "safe"),
        ] {
            let line = format!("import --flush --follow redis://{login}{} {flags}", scene.source.resp);
            let mut follower = Follower::start(&scene.site, &mut scene.site.command(&line));
            let printed = if status == 0 {
                follower.await_output("Caught up");
                follower.switch()
            } else {
                follower.end(status)
            };
            assert!(printed.contains(word) && !printed.contains("sesame"), "{printed}");
        }
        assert_eq!(scene.site.run("GET a"), "$1 1");
    }
}

/// Writes an authority's `NAME-ca.pem`, and `NAME.pem` and `NAME.key` for 127.0.0.1.
fn issue_certificate(site: &Site, name: &str) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, name);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    for (end, text) in
        [("-ca.pem", authority.pem()), (".pem", certificate.pem()), (".key", key.serialize_pem())]
    {
        fs::write(site.path(&format!("{name}{end}")), text).unwrap();
    }
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn tls_checks_both_sides() {
    for peer in PEERS {
        let (site, port) = (Site::new(), free_port());
        ["ours", "other"].iter().for_each(|name| issue_certificate(&site, name));
        let files = "--tls-cert-file ours.pem --tls-key-file ours.key --tls-ca-cert-file ours-ca.pem";
        let scene = Move::to(site, peer, &format!("--tls-port {port} {files}"));
        let start = |scheme, flags: &str| {
            let line = format!("import --follow {scheme}://127.0.0.1:{port} {flags}");
            Follower::start(&scene.site, &mut scene.site.command(&line))
        };
        let identity = "--source-tls-cert ours.pem --source-tls-key ours.key";
        for (scheme, flags, complaint) in [
            ("redis", "", "needs rediss://"),
            ("redis", "--source-tls-ca ours-ca.pem", "is not encrypted"),
            ("rediss", "", "needs --source-tls-ca"),
            ("rediss", "--source-tls-ca ours-ca.pem", "needs --source-tls-cert"),
            ("rediss", &format!("--source-tls-ca other-ca.pem {identity}"), "UnknownIssuer"),
        ] {
            start(scheme, flags).assert_stops(&[complaint]);
        }
        scene.write("SET dumped 1");
        let mut follower = start("rediss", &format!("--source-tls-ca ours-ca.pem {identity}"));
        follower.await_output("Caught up");
        scene.write(&format!("SET streamed {}", "x".repeat(300_000)));
        assert_says(&follower.switch(), &["Applied 1 write "]);
        scene.assert_identical();
    }
}
