//! Random identifiers.

/// Forty hexadecimal digits, the form that Redis clients expect of a node's id.
pub fn new_id() -> String {
    format!("{:016x}{:016x}{:08x}", random(), random(), random() as u32)
}

/// From the system's randomness, since machines started from one image must not draw the same.
pub fn random() -> u64 {
    let mut bytes = [0; 8];
    crate::credentials::crypto_provider().secure_random.fill(&mut bytes).expect("the system has randomness");
    u64::from_le_bytes(bytes)
}
