"""A conversion split among independent jobs."""

import pytest

from bcnet.errors import BcnetError
from bcnet.records import convert, read_data
from tests.records.support import image, record, repaint, steering, steering_in


def run_jobs(inputs, out, jobs, **options):
    for job in range(jobs, 0, -1):
        convert(inputs, out, job=(job, jobs), **options).describe()


@pytest.mark.parametrize("jobs", [3, 11, 30])
def test_the_shares_read_as_the_whole(lap, other, out, jobs):
    run_jobs([lap, other], out, jobs)
    data = read_data(out)
    assert steering_in(data) == steering(lap, other)
    assert data.duplicates == 0
    assert data.frames["drive"].tolist() == [0] * 12 + [1] * 12
    assert data.jpeg(20) == image(other, 8).read_bytes()


def test_a_job_that_did_not_finish_is_named(lap, out):
    convert(lap, out, job=(1, 2))
    with pytest.raises(BcnetError, match="job 2/2 has not finished"):
        read_data(out)
    (out / "job-2-of-2").mkdir()  # as a failed job leaves it
    with pytest.raises(BcnetError, match="job 2/2 has not finished"):
        read_data(out)


def test_jobs_that_shared_out_different_inputs_are_refused(lap, other, out):
    run_jobs([lap, other], out, 2)
    convert([other, lap], out, job=(1, 2))
    with pytest.raises(BcnetError, match="jobs 1/2 and 2/2 were given different recordings"):
        read_data(out)


@pytest.mark.parametrize(("first", "second"), [(None, (1, 1)), ((1, 1), None)])
def test_another_split_is_kept_only_when_asked(lap, other, out, first, second):
    convert(lap, out, job=first)
    for job in (second, (1, 2)):
        with pytest.raises(BcnetError, match="Add --append"):
            convert(other, out, job=job)
    convert(other, out, job=second, append=True)
    assert sorted(steering_in(read_data(out))) == sorted(steering(lap, other))


def test_damage_is_judged_on_the_whole_recording(tmp_path, out):
    lap = record(tmp_path / "lap", 20)
    image(lap, 0).unlink()
    for row in (1, 2, 3):
        repaint(image(lap, row), (8, 8))
    run_jobs(lap, out, 5)
    assert steering_in(read_data(out)) == steering(lap)[4:]
    image(lap, 19).unlink()
    run_jobs(lap, out, 5)
    with pytest.raises(BcnetError, match="5 of 20 rows are damaged"):
        read_data(out)
