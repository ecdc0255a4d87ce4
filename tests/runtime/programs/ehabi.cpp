// Throws through the functions of ehabi_frames.S. It also runs with libgcc, which shows that those are right.
#include <exception>
#include <initializer_list>
#include <unwind.h>

#include "check.h"

using Frame = int(void (*)());

extern "C" {
Frame scattered_pops, vfp_in_every_form, frame_pointer_r11, realigned, pops_sp_and_pc, has_own_routine;
Frame refuses, cannot_unwind, catches_int_0, catches_int_1, catches_int_2, catches_all, allows_only_char,
	must_not_throw;
int keeps_registers(int (*callback)(Frame *), Frame *argument);
}

static int cleanups;

extern "C" void note_cleanup()
{
	cleanups++;
}

extern "C" __attribute__((target("general-regs-only"))) _Unwind_Reason_Code
own_routine(_Unwind_State, _Unwind_Control_Block *, _Unwind_Context *context)
{
	REQUIRE(_Unwind_VRS_Pop(context, _UVRSC_VFP, 9 << 16 | 2, _UVRSD_UINT32) == _UVRSR_FAILED);
	REQUIRE(_Unwind_VRS_Pop(context, _UVRSC_VFP, 9 << 16 | 2, _UVRSD_DOUBLE) == _UVRSR_OK);
	REQUIRE(_Unwind_VRS_Pop(context, _UVRSC_CORE, 1 << 6 | 1 << 15, _UVRSD_UINT32) == _UVRSR_OK);
	return _URC_CONTINUE_UNWIND;
}

NOINLINE static int catch_char_through(Frame *frame)
{
	try {
		frame([] { throw 'x'; });
	} catch (char) {
		return 1;
	}
	return 0;
}

static void every_opcode_restores_registers()
{
	for (int round = 0; round < 3; round++) {
		for (Frame *frame : { scattered_pops, vfp_in_every_form, frame_pointer_r11, realigned,
				      pops_sp_and_pc, has_own_routine })
			REQUIRE(keeps_registers(catch_char_through, frame));
	}
}

static void descriptors_clean_up_and_catch()
{
	for (Frame *frame : { catches_int_0, catches_int_1, catches_int_2 }) {
		cleanups = 0;
		REQUIRE(frame([] { throw 7; }) == 7 && cleanups == 1);
		REQUIRE(catch_char_through(frame) && cleanups == 2);
	}
	REQUIRE(catches_all([] { throw 8; }) == 8 && catch_char_through(allows_only_char));
}

static void succeed()
{
	_exit(write(1, "ok\n", 3) != 3);
}

template <Frame frame> static void terminates()
{
	std::set_terminate(succeed);
	catch_char_through(frame);
	REQUIRE(!"goes on");
}

static void specification_calls_unexpected()
{
	std::set_unexpected(succeed);
	allows_only_char([] { throw 1; });
	REQUIRE(!"goes on");
}

MAIN(CASE(every_opcode_restores_registers), CASE(descriptors_clean_up_and_catch),
     CASE(specification_calls_unexpected), CASE(terminates<refuses>), CASE(terminates<cannot_unwind>),
     CASE(terminates<must_not_throw>))
