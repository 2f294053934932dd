//! Does the work of the Go package `workload` as an agent, with the Rust SDK.

use airlock::{Json, Result, Run};
use serde::{Deserialize, Serialize};

airlock::agent!(work);

const MODULUS: u64 = 1_000_003;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    name: String,
    records: u64,
    matrix: usize,
}

#[derive(Serialize)]
struct Output {
    greeting: String,
    checksum: u64,
}

#[derive(Deserialize, Serialize)]
struct Record {
    id: u64,
    name: String,
    score: f64,
    tags: Vec<String>,
}

fn work(_: &Run, input: Input) -> Result<Json<Output>> {
    let checksum = if input.matrix > 0 { square_matrix(input.matrix) } else { sort_records(input.records)? };
    Ok(Json(Output { greeting: format!("Hello, {}", input.name), checksum }))
}

fn sort_records(count: u64) -> serde_json::Result<u64> {
    let records: Vec<Record> = (0..count)
        .map(|id| {
            let mixed = id * 7919 % 10007;
            let tags = vec!["a".into(), (id % 13).to_string()];
            Record { id, name: format!("record-{mixed}"), score: mixed as f64 / 7.0, tags }
        })
        .collect();
    let mut decoded: Vec<Record> = serde_json::from_slice(&serde_json::to_vec(&records)?)?;
    decoded.sort_by(|a, b| a.name.cmp(&b.name).then(a.id.cmp(&b.id)));
    Ok(decoded.iter().zip(0..).fold(0, |checksum, (record, i)| (checksum + i * record.id) % MODULUS))
}

fn square_matrix(side: usize) -> u64 {
    let cells: Vec<u32> = (0..(side * side) as u64).map(|i| (i * 7919 % 10007) as u32).collect();
    let mut checksum = 0;
    for left in cells.chunks(side) {
        for right in cells.chunks(side) {
            let sum = left.iter().zip(right).fold(0u32, |sum, (a, b)| sum.wrapping_add(a.wrapping_mul(*b)));
            checksum = (checksum * 31 + u64::from(sum)) % MODULUS;
        }
    }
    checksum
}
