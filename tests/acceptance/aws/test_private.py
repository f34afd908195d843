"""Three zones of private subnets, with three control-plane machines, a load balancer and a bastion."""

import pytest
from stack import Manifest, assert_diff_agrees, only

MANIFEST = Manifest.of("aws-private").set("spec.dnsZone=example.com")
CONTROL_PLANE = ("control-plane-a", "control-plane-b", "control-plane-c")
WITH_API_SERVERS = MANIFEST.with_group(
    "api", role="APIServer", machineType="m6i.large", minSize=2, maxSize=2, subnets=["private-a", "private-b"]
)
UPGRADE = MANIFEST.set(
    "spec.kubernetesVersion=1.36.0",
    *(f"{group}:spec.image=ami-0abcdef1234567892" for group in (*CONTROL_PLANE, "nodes", "bastion")),
)
EDITS = {
    "an internal load balancer and an ARM bastion": MANIFEST.replacing("Public", "Internal").replacing("t3.", "t4g."),
    "another range for a subnet": MANIFEST.replacing("172.20.64.0/19", "172.20.128.0/19"),
    "a fourth zone": MANIFEST.set("spec.subnets[6]={name: d, type: Utility, zone: eu-west-1d, cidr: 172.20.12.0/22}"),
    "a zone less": MANIFEST.set("spec.api.loadBalancer.subnets=[{name: utility-a}, {name: utility-b}]"),
    "a firewall prefix and no bastion": MANIFEST.set("spec.firewall.namePrefix=shop").without_group("bastion"),
}


@pytest.fixture(scope="module")
def empty(account):
    return account.inventory()


@pytest.fixture(scope="module")
def zone(account):
    return account.create_zone("example.com")


@pytest.fixture(scope="module")
def cluster(account, empty, zone):
    stack = account.stack(MANIFEST)
    stack.apply()
    return stack


def test_the_second_plan_is_empty(cluster):
    assert cluster.plan() == {}


def test_the_name_leads_to_the_load_balancer_and_that_to_the_control_plane(account, zone, cluster):
    [balancer] = account.clients["elbv2"].describe_load_balancers()["LoadBalancers"]
    assert (balancer["Type"], len(balancer["AvailabilityZones"])) == ("network", 3)
    assert account.records(zone)["api.shop.example.com."]["AliasTarget"]["DNSName"].rstrip(".") == balancer["DNSName"]
    assert account.targets() == account.instance_ids(*CONTROL_PLANE)
    assert len(account.targets()) == 3


def test_the_office_reaches_only_the_load_balancer_and_the_bastion(account, cluster):
    assert account.openings("203.0.113.0/24") == {("Kubernetes: load-balancer", 443), ("Kubernetes: bastion", 22)}
    assert account.openings("0.0.0.0/0") == set()


@pytest.mark.parametrize("group", CONTROL_PLANE)
def test_a_control_plane_machine_has_its_zones_way_out_an_encrypted_etcd_volume_and_imdsv2(account, cluster, group):
    [instance] = account.instances(group)
    [table] = account.ec2.describe_route_tables(
        Filters=[{"Name": "association.subnet-id", "Values": [instance["SubnetId"]]}]
    )["RouteTables"]
    [route] = [route for route in table["Routes"] if route["DestinationCidrBlock"] == "0.0.0.0/0"]
    [gateway] = account.ec2.describe_nat_gateways(NatGatewayIds=[route["NatGatewayId"]])["NatGateways"]
    [subnet] = account.ec2.describe_subnets(SubnetIds=[gateway["SubnetId"]])["Subnets"]
    assert subnet["AvailabilityZone"] == instance["Placement"]["AvailabilityZone"]
    [disk] = [disk["Ebs"] for disk in instance["BlockDeviceMappings"] if disk["DeviceName"] == "/dev/xvdz"]
    assert account.ec2.describe_volumes(VolumeIds=[disk["VolumeId"]])["Volumes"][0]["Encrypted"]
    assert instance["MetadataOptions"]["HttpTokens"] == "required"
    assert len(account.user_data(instance)) <= 16384


def test_a_new_version_and_image_touch_no_control_plane_machine(cluster):
    changes = cluster.plan(UPGRADE, "-refresh=false")
    assert only(changes, "update", "replace", "destroy", kind="aws_instance") == {"aws_instance.bastion-1"}
    assert changes["aws_launch_template.nodes"] == "update"


@pytest.mark.parametrize("edit", EDITS)
def test_diff_agrees_with_terraform(cluster, edit):
    assert_diff_agrees(cluster, EDITS[edit])


def test_api_servers_take_the_control_planes_place_as_targets(account, cluster):
    control_plane = account.instance_ids(*CONTROL_PLANE)
    cluster.apply(WITH_API_SERVERS)
    assert account.targets() == account.instance_ids("api")
    assert len(account.targets()) == 2
    assert account.instance_ids(*CONTROL_PLANE) == control_plane


def test_destroy_leaves_nothing(account, empty, zone, cluster):
    cluster.destroy()
    assert account.records(zone) == {}
    assert account.inventory() == empty
