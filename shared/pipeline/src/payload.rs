//! Payloads of any size: compressed, split below DynamoDB's item limit, and checked on every read.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::table::{decode, encode};
use crate::{Expect, Failure, Item, Key, Retention, Table};

const CHUNK_BYTES: usize = 350_000;
const CHECKSUM_BYTES: usize = 32;

/// Names a payload by its content, so storing one twice is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PayloadRef {
    #[serde(with = "hex")]
    pub sha256: [u8; 32],
    pub chunks: u16,
    pub keep: Retention,
}

impl PayloadRef {
    pub fn chunk_key(&self, index: u16) -> Key {
        Key::new(format!("payload#{}#{}", self.keep, hex::encode(self.sha256)), format!("{index:05}"))
    }
}

impl Table {
    pub async fn save<T: Serialize>(&self, payload: &T, keep: Retention) -> Result<PayloadRef, Failure> {
        let mut packed = Vec::new();
        DeflateEncoder::new(encode(payload)?.as_slice(), Compression::fast())
            .read_to_end(&mut packed)
            .map_err(|error| Failure::permanent("a payload could not be compressed").caused_by(error))?;
        let chunks = u16::try_from(packed.len().div_ceil(CHUNK_BYTES))
            .map_err(|_| Failure::permanent("a payload is too large to store"))?;
        let reference = PayloadRef { sha256: Sha256::digest(&packed).into(), chunks, keep };
        for (index, chunk) in (0..).zip(packed.chunks(CHUNK_BYTES)) {
            // Each chunk has its own checksum, so that a damaged one can be named.
            let data = [Sha256::digest(chunk).as_slice(), chunk].concat();
            let item = Item { data, revision: 0, expires: self.now() + keep.span() + keep.margin() };
            let _unconditional = self.store.put(&reference.chunk_key(index), item, Expect::Anything).await?;
        }
        Ok(reference)
    }

    /// Makes the payload outlive a record that is written now.
    pub async fn renew_payload(&self, reference: &PayloadRef) -> Result<(), Failure> {
        for index in 0..reference.chunks {
            self.renew(&reference.chunk_key(index), reference.keep).await?;
        }
        Ok(())
    }

    /// `None` if the payload has expired. One that is damaged is still a failure.
    pub async fn load_if_kept<T: DeserializeOwned>(&self, reference: &PayloadRef) -> Result<Option<T>, Failure> {
        match self.store.get(&reference.chunk_key(0)).await? {
            Some(chunk) if chunk.expires > self.now() => self.load(reference).await.map(Some),
            _ => Ok(None),
        }
    }

    /// `None` if there is no payload, or it has expired or is damaged.
    pub async fn load_if_whole<T: DeserializeOwned>(&self, payload: Option<PayloadRef>) -> Result<Option<T>, Failure> {
        let Some(payload) = payload else { return Ok(None) };
        match self.load(&payload).await {
            Err(failure) if failure.is_permanent() => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    pub async fn load<T: DeserializeOwned>(&self, reference: &PayloadRef) -> Result<T, Failure> {
        let name = format!("payload {}", hex::encode(&reference.sha256[..8]));
        let mut packed = Vec::new();
        for index in 0..reference.chunks {
            let refuse =
                |fault| Failure::permanent(format!("chunk {} of {} of {name} is {fault}", index + 1, reference.chunks));
            let item = self.store.get(&reference.chunk_key(index)).await?;
            let item = item.filter(|item| item.expires > self.now()).ok_or_else(|| refuse("missing or expired"))?;
            match item.data.split_at_checked(CHECKSUM_BYTES) {
                Some((checksum, chunk)) if Sha256::digest(chunk).as_slice() == checksum => {
                    packed.extend_from_slice(chunk)
                }
                _ => return Err(refuse("altered")),
            }
        }
        if Sha256::digest(&packed).as_slice() != reference.sha256 {
            return Err(Failure::permanent(format!("{name} does not match its SHA-256")));
        }
        let mut json = Vec::new();
        DeflateDecoder::new(packed.as_slice())
            .read_to_end(&mut json)
            .map_err(|error| Failure::permanent(format!("{name} can't be decompressed")).caused_by(error))?;
        decode(&name, &json)
    }
}
