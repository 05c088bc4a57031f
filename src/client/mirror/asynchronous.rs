use super::{MirroredSet, State};
use crate::client::{AsyncClient, Commands, Config, Error, List, Result};

/// A [`Mirror`](super::Mirror) on tokio.
pub struct AsyncMirror {
    state: State,
    client: Option<AsyncClient>,
}

accessors!(AsyncMirror);

impl AsyncMirror {
    /// Connects, and returns once the sets are copied. A failure until then is not retried.
    pub async fn connect(config: &Config, keys: impl List) -> Result<Self> {
        let mut mirror = Self { state: State::new(config, keys), client: None };
        mirror.read_to_position().await?;
        Ok(mirror)
    }

    /// Moves the copies to the next position. It fails only for a refusal that trying again would not
    /// change, such as a wrong password. Dropping the future loses nothing.
    pub async fn advance(&mut self) -> Result<()> {
        loop {
            if self.client.is_none() {
                tokio::time::sleep_until(self.state.retry_at.into()).await;
            }
            let Err(error) = self.read_to_position().await else { return Ok(()) };
            self.client = None;
            self.state.handle_failure(error)?;
        }
    }

    async fn read_to_position(&mut self) -> Result<()> {
        let state = &mut self.state;
        let client = match &mut self.client {
            Some(client) => client,
            none => none.insert(match subscribe(state, &state.config).await {
                Ok(client) => client,
                Err(error) => subscribe(state, &state.follow_redirect(error)?).await?,
            }),
        };
        while !state.handle_push(client.next_feed_push().await?)? {}
        Ok(())
    }
}

async fn subscribe(state: &State, config: &Config) -> Result<AsyncClient> {
    let mut client = AsyncClient::with_config(config).await?;
    client.zl_feed(state.sets.keys(), &state.position).await?;
    Ok(client)
}
