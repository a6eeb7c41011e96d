# SPDX-License-Identifier: GPL-2.0
"""KVM guests that count, beside the host's contexts"""

from dataclasses import replace

from ..build import userland
from ..guest import guests
from ..guest.machine import Guest
from ..testlib import kselftest
from ..testlib.results import Job, Result

# Without the watchdog, the KVM guest can have every counter.
SVM = replace(guests.ZEN4_SVM, kernel_arguments="nmi_watchdog=0")
LOAD_SVM = "for name in irqbypass kvm kvm-amd; do insmod /lib/modules/$name.ko; done"


def _job(guest: Guest, before: str = ":") -> Job:
    def run() -> list[Result]:
        return kselftest.run_tap(guest, ["./kvm_test"],
                                 {"kvm_test": userland.selftests(guest.arch) / "kvm_test"},
                                 before=f"{before}; {kselftest.preamble(guest)}", tools=False)

    return Job(guest.name, run)


def jobs() -> list[Job]:
    return [_job(guests.KVM_VHE), _job(SVM, LOAD_SVM), _job(guests.KVM_NVHE).requested()]
