//! Real producers and consumers whose cost is known.
