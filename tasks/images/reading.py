"""Read every row's image, in batches that a later run can reuse."""

from tasks.context import Context
from tasks.images.batches import plan_batches
from tasks.images.decoders import decoders_for
from tasks.images.scanning import BatchToScan, ImageFiles, gather_images, scan_batch
from tasks.rows import Rows
from tasks.settings.sections import Settings


def read_images(context: Context, settings: Settings, rows: Rows) -> ImageFiles | None:
    if not rows.has_images:
        return None
    last = context.output.latest() if context.output else None
    plan = plan_batches(rows.table.image.to_pylist(), last.path if last else None)
    batches = {f"batch {number}": batch for number, batch in enumerate(plan.batches, 1)}
    with decoders_for(context.run, plan.batches) as decoders:
        to_scan = {
            name: BatchToScan(batch.paths, batch.stamps, decoders)
            for name, batch in batches.items()
        }
        scans = context.run.map(scan_batch, to_scan)
    images = context.run(gather_images, rows, plan, scans, settings.data.max_unusable)
    return ImageFiles(images, batches, scans)
