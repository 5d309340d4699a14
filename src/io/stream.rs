//! Parallel work on a stream, which reading and writing share.

use crate::base::parallel;

/// Pieces in flight, which bounds the memory that streaming takes.
const MOST_PIECES: usize = 32;

/// Takes pieces from `next`, maps them in parallel and folds them in order, all three at once.
pub fn in_order<P: Send, T: Send, E: Send>(
    mut next: impl FnMut() -> Result<Option<P>, E> + Send,
    map: impl Fn(P) -> Result<T, E> + Sync,
    mut fold: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let size = (4 * rayon::current_num_threads()).min(MOST_PIECES);
    let mut ended = false;
    let mut wave = || {
        let mut pieces = Vec::new();
        while !ended && pieces.len() < size {
            let piece = next().transpose();
            ended = !matches!(piece, Some(Ok(_)));
            pieces.extend(piece);
        }
        pieces
    };
    let (mut pieces, mut mapped) = (wave(), Vec::<Result<T, E>>::new());
    while !(pieces.is_empty() && mapped.is_empty()) {
        let folded;
        ((pieces, folded), mapped) = parallel::join(
            || {
                parallel::join(&mut wave, || {
                    mapped.into_iter().try_for_each(|outcome| fold(outcome?))
                })
            },
            || parallel::map(pieces, |piece| map(piece?)),
        );
        folded?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn pieces_are_folded_in_order_up_to_the_first_error() {
        let (mut pieces, mut folded) = (0..500, Vec::new());
        let map = |piece| if piece < 300 { Ok(piece) } else { Err(piece) };
        let fold = |piece| crate::base::memory::try_extend(&mut folded, &[piece]).or(Err(-1));
        let outcome = super::in_order(|| Ok(pieces.next()), map, fold);
        assert_eq!((outcome, folded), (Err(300), Vec::from_iter(0..300)));
    }
}
